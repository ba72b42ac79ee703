package kafkatest

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/linkedin/goavro/v2"

	"github.com/waybill/waybill/test/testenv"
)

// Record is a decoded event.
type Record struct {
	NullKey bool
	// Headers is "name=value", with commas.
	Headers  string
	SchemaID int
	// Fields holds every value by its dotted path, such as "identity.idempotenceId"
	// or "payload.scanStatus": a string, a time.Time, or nil for null.
	Fields map[string]any
}

// Text returns the string at a path of Fields, or "".
func (r Record) Text(path string) string {
	text, _ := r.Fields[path].(string)
	return text
}

// Received reads all of the topic of received messages, in no order across partitions.
func (c *Cluster) Received() []Record {
	c.t.Helper()
	return c.read(c.Config.ReceivedTopic, ReceivedSchema)
}

// Sent reads all of the topic of sent messages, in no order across partitions.
func (c *Cluster) Sent() []Record {
	c.t.Helper()
	return c.read(c.Config.SentTopic, SentSchema)
}

func (c *Cluster) read(topic, schema string) []Record {
	c.t.Helper()
	codec, err := goavro.NewCodec(schema)
	c.must("parse the schema", err)

	var records []Record
	for rest := c.kcat(topic); len(rest) > 0; {
		line, after, _ := bytes.Cut(rest, []byte("\n"))
		sizes, headers, _ := strings.Cut(string(line), ";")
		var keySize, valueSize int
		_, err := fmt.Sscan(sizes, &keySize, &valueSize)
		c.must("read kcat's output", err)

		record, err := decode(codec, after[:valueSize])
		c.must("decode a record of "+topic, err)
		record.NullKey, record.Headers = keySize == -1, headers
		records, rest = append(records, record), after[valueSize:]
	}
	return records
}

func (c *Cluster) kcat(topic string) []byte {
	c.t.Helper()
	if c.options.SASL != "" {
		c.t.Fatal("kcat cannot sign in to the stand-in: read from a cluster without SASL")
	}
	args := []string{"-C", "-e", "-q", "-b", strings.Join(c.Config.Brokers, ","), "-t", topic, "-f", `%K %S;%h\n%s`}
	settings := []string{"fetch.wait.max.ms=10", "check.crcs=true"}
	if pki := c.options.PKI; pki != nil {
		settings = append(settings, "security.protocol=ssl", "ssl.ca.location="+pki.CAFile,
			"ssl.certificate.location="+pki.ClientCertFile, "ssl.key.location="+pki.ClientKeyFile)
	}
	for _, setting := range settings {
		args = append(args, "-X", setting)
	}

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var complaints bytes.Buffer
	command := exec.CommandContext(ctx, testenv.Program(c.t, "kcat"), args...)
	command.Stderr = &complaints
	output, err := command.Output()
	c.must("run kcat "+complaints.String(), err)
	return output
}

func decode(codec *goavro.Codec, value []byte) (Record, error) {
	if len(value) < 5 || value[0] != 0 {
		return Record{}, errors.New("the value is not in Confluent's framing")
	}
	native, rest, err := codec.NativeFromBinary(value[5:])
	if err != nil {
		return Record{}, err
	}
	if len(rest) > 0 {
		return Record{}, fmt.Errorf("%d bytes follow the event", len(rest))
	}
	record := Record{SchemaID: int(binary.BigEndian.Uint32(value[1:])), Fields: map[string]any{}}
	flatten(record.Fields, "", native)
	return record, nil
}

func flatten(into map[string]any, path string, value any) {
	members, nested := value.(map[string]any)
	if !nested {
		into[strings.TrimPrefix(path, ".")] = value
		return
	}
	for name, member := range members {
		// goavro wraps a union's value in the name of its type.
		if name == "string" || strings.Contains(name, ".") {
			flatten(into, path, member)
		} else {
			flatten(into, path+"."+name, member)
		}
	}
}
