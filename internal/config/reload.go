package config

import (
	"cmp"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
)

// reloadable lists the keys that a running node can change, with all that is below
// them. Every other key needs a restart, and so does one that is added to Config
// until it is named here and applied in app's reload.
var reloadable = []string{
	"console.oidc.client_secret", "events.kafka", "events.webhooks", "log.level", "relay.targets", "routes",
	"shutdown.delay", "shutdown.drain", "tls.cert_file", "tls.key_file",
}

// LoadAgain is Load for a running node. It refuses a file that can be read only once:
// an emptied pipe would count as a config without targets.
func LoadAgain(src Sources) (Config, error) {
	file := cmp.Or(src.File, strings.TrimSpace(parseEnviron(src.Env)[fileVariable]))
	if readsOnce(file) && file != os.DevNull {
		return Config{}, Problems{{Source: file, Message: "is not a plain file, so it cannot be read again"}}
	}
	return Load(src)
}

// readsOnce reports a pipe or the like, which its first reader empties.
func readsOnce(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

// NeedsRestart returns the keys in which next differs, and which a running node cannot change.
func (c Config) NeedsRestart(next Config) []string {
	keys := differences(reflect.ValueOf(c), reflect.ValueOf(next), "")
	if c.TLS.Enabled() != next.TLS.Enabled() { // a port does not change its protocol
		keys = append(keys, "tls.cert_file")
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// differences names the keys at or below key whose values differ, but for the reloadable ones.
func differences(a, b reflect.Value, key string) (keys []string) {
	switch kind := a.Kind(); {
	case slices.Contains(reloadable, key):
		return nil
	case kind == reflect.Pointer && !a.IsNil() && !b.IsNil():
		return differences(a.Elem(), b.Elem(), key)
	case kind == reflect.Struct:
		return differingFields(a, b, key)
	case kind == reflect.Map && a.Len()+b.Len() == 0:
		return nil // an empty one is as good as none
	case kind == reflect.Slice && a.Len() == b.Len():
		for i := range a.Len() {
			keys = append(keys, differences(a.Index(i), b.Index(i), itemKey(key, i))...)
		}
		return keys
	case reflect.DeepEqual(a.Interface(), b.Interface()):
		return nil
	}
	return []string{key}
}

func differingFields(a, b reflect.Value, key string) (keys []string) {
	for _, s := range settingsOf(a.Type()) {
		keys = append(keys, differences(a.FieldByIndex(s.Index), b.FieldByIndex(s.Index), childKey(key, s.name))...)
	}
	// A field without a key may tell a given value from the same default, as with scan.enabled.
	for field, value := range a.Fields() {
		if len(keys) == 0 && !field.IsExported() && value.Comparable() && !value.Equal(b.FieldByIndex(field.Index)) {
			return []string{key}
		}
	}
	return keys
}

// ChangedFingerprints returns the targets that stay, and whose ignore_fields and
// never_store together name other fields in next.
func (rel Relay) ChangedFingerprints(next Relay) (targets []string) {
	ignored := func(t Target) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.IgnoreFields, t.NeverStore))))
	}
	for _, name := range slices.Sorted(maps.Keys(next.Targets)) {
		if earlier, stays := rel.Targets[name]; stays && !slices.Equal(ignored(earlier), ignored(next.Targets[name])) {
			targets = append(targets, name)
		}
	}
	return targets
}
