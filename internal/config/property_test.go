package config

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/waybill/waybill/internal/relay/template"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line can still name another
		panic(err)
	}
	m.Run()
}

func TestDurationsAndSizesSurvivePrinting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]int64{1, 1000, 1024, 1 << 30, int64(Day)}).Draw(t, "unit")
		n := unit * rapid.Int64Range(0, int64(maxDuration)/unit).Draw(t, "count")
		if got, err := ParseDuration(Duration(n).String()); err != nil || got != Duration(n) {
			t.Fatalf("%v came back as %v, %v", Duration(n), got, err)
		}
		if got, err := ParseSize(Size(n).String()); err != nil || got != Size(n) {
			t.Fatalf("%v came back as %v, %v", Size(n), got, err)
		}
	})
}

func TestAVariableIsOnlyEverText(t *testing.T) {
	file := writeConfig(t, `
relay:
  targets:
    bank:
      url: http://127.0.0.1
      unknown:
        body_contains: <${VALUE}>$${VALUE}$1`)
	pieces := rapid.SampledFrom([]string{"\nlisten: x\n", `"`, "'", "}", "]", " #", "${VALUE}", "${", "*a", "\n---\n", "=", "é"})
	rapid.Check(t, func(t *rapid.T) {
		value := strings.Join(rapid.SliceOfN(pieces, 1, 8).Draw(t, "value"), "")
		c, err := Load(Sources{File: file, Env: []string{"VALUE=" + value}})
		if err != nil {
			t.Fatal(err)
		}
		if got := c.Relay.Targets["bank"].Unknown[0].BodyContains; got != "<"+value+">${VALUE}$1" {
			t.Fatalf("got %q", got)
		}
	})
}

// A damaged file is either refused with a place and a reason, or still holds what users of Config rely on.
func TestADamagedFileIsRefusedOrSound(t *testing.T) {
	full := readString(t, fullFile)
	file := writeConfig(t, "")
	words := regexp.MustCompile(`"[^"]*"|[\w./$-]+`).FindAllStringIndex(full, -1)
	damage := rapid.SampledFrom([]string{"", "~", "0", "-1", "x", "''", "[]", "{}", "[[]]", "[~]", "{a: b}", "&a", "*a", "<<", "${", "\t", "\n", "\xff", "url", "1e999"})
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			word := rapid.SampledFrom(words).Draw(t, "word")
			text := full[:word[0]] + damage.Draw(t, "damage") + full[word[1]:]
			requireRefusedOrSound(t, file, text, overrides)
		}
	})
}

func FuzzLoad(f *testing.F) {
	f.Add(readString(f, fullFile))
	f.Add("listen: ${PORT:-:8080}\ndata: $${x}\ntls: {cert_file: a, key_file: MAMCAQA=}")
	file := filepath.Join(f.TempDir(), "waybill.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		requireRefusedOrSound(t, file, text, nil)
		requireRefusedOrSound(t, file, text, overrides)
	})
}

func FuzzDurationsAndSizes(f *testing.F) {
	for _, seed := range []string{"1d12h", "0.5 s", "1.1MiB", "150 MB"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if duration, err := ParseDuration(text); err == nil {
			if again, err := ParseDuration(duration.String()); err != nil || duration < 0 || again != duration {
				t.Errorf("%v came back as %v, %v", duration, again, err)
			}
		}
		if size, err := ParseSize(text); err == nil {
			if again, err := ParseSize(size.String()); err != nil || size < 0 || again != size {
				t.Errorf("%v came back as %v, %v", size, again, err)
			}
		}
	})
}

// overrides reach into a file's lists and sections. With them, a file needs a whole route to load.
var overrides = []string{"WAYBILL_ROUTES_0_REPLY_TOPIC=x", "WAYBILL_LOG_LEVEL=info"}

func requireRefusedOrSound(t rapid.TB, file, text string, env []string) {
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Load(Sources{File: file, Env: slices.Concat(env, fullEnv)})
	if err == nil {
		requireSound(t, c)
		return
	}
	problems, _ := errors.AsType[Problems](err)
	if len(problems) == 0 {
		t.Fatalf("got %v", err)
	}
	for _, p := range problems {
		if p.Source == "" || p.Message == "" || p.Source == file && p.Key != "" && p.Line == 0 || strings.Contains(p.String(), "\n") {
			t.Fatalf("%#v", p)
		}
	}
}

func requireSound(t rapid.TB, c Config) {
	for name, target := range c.Relay.Targets {
		if target.Name != name || len(target.URLs) == 0 || target.GUIDHeader == "" || target.Timeout <= 0 || target.MaxProcessing <= 0 || target.MaxAttempts <= 0 {
			t.Fatalf("accepted %+v", target)
		}
		for _, each := range target.templates() {
			if _, err := template.Parse(each.text, each.place); err != nil {
				t.Fatalf("accepted %s: %v", each.key, err)
			}
		}
		if l := target.Lookup; l != nil && (slices.ContainsFunc(l.Absent, Rule.empty) || l.Every <= 0 || l.URL == "") {
			t.Fatalf("accepted %+v", l)
		}
	}
	for _, route := range c.Routes {
		if _, ok := c.Relay.Targets[route.Target]; !ok || route.Name == "" || len(route.Partners) == 0 {
			t.Fatalf("accepted %+v", route)
		}
	}
	if c.Exchange.MaxBody <= 0 || c.Exchange.Retention < Day || c.Data == "" || c.Auth.System == "" {
		t.Fatalf("accepted %+v", c)
	}
}
