package column

import (
	"reflect"
	"testing"
	"time"
)

type label struct{ Text string }

type parcel struct {
	Number int
	Name   string
	Sent   time.Time
	Sum    [32]byte
	Tags   map[string]string
	Label  *label
}

var parcels = append(List[parcel]{
	Int("number", func(p *parcel) *int { return &p.Number }).Managed(),
	Name("name", func(p *parcel) *string { return &p.Name }).InPostgres("Name"),
	Time("sent", func(p *parcel) *time.Time { return &p.Sent }),
	Hash("sum", func(p *parcel) *[32]byte { return &p.Sum }),
	Document("tags", func(p *parcel) *map[string]string { return &p.Tags }, func(p *parcel) bool { return p.Tags == nil }),
}, Optional(func(p *parcel) **label { return &p.Label }, Prose("label", func(l *label) *string { return &l.Text }))...)

// storeAndRead does with a row what a store does.
func storeAndRead(t *testing.T, row parcel) (read parcel) {
	t.Helper()
	for _, c := range parcels {
		value := parcels.Named(c.Name).Get(&row)
		if c.Kind == KindPresence {
			value = Value{Bool: !value.Null}
		}
		if err := c.Set(&read, value); err != nil {
			t.Fatal(err)
		}
	}
	return read
}

func TestARowComesBackAsStored(t *testing.T) {
	for _, row := range []parcel{
		{},
		{Label: &label{}},
		{Number: 7, Name: "a", Sent: time.Unix(9, 0), Sum: [32]byte{1, 31: 2}, Tags: map[string]string{"k": "v"}, Label: &label{"b"}},
	} {
		if got := storeAndRead(t, row); !reflect.DeepEqual(got, row) {
			t.Errorf("got %+v, want %+v", got, row)
		}
	}
}

func TestWhatIsAbsentOrCannotBeEncodedIsNull(t *testing.T) {
	for _, name := range []string{"tags", "label"} {
		if !parcels.Named(name).Get(&parcel{}).Null {
			t.Errorf("an absent %s is not NULL", name)
		}
	}
	far := time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)
	if !JSON("body", func(at *time.Time) *time.Time { return at }).Get(&far).Null {
		t.Error("a value without JSON is not NULL")
	}
}

func TestListsAreDerivedWithoutChangingTheirSource(t *testing.T) {
	show := func(l List[parcel]) string { return l.Join(func(c Spec) string { return c.Postgres + c.Expression }) }
	for _, c := range []struct {
		list List[parcel]
		want string
	}{
		{parcels.Given(), "Name, sent, sum, tags, label"},
		{parcels.Pick("sum", "name"), "sum, Name"},
		{parcels.Given().Without("sent", "tags"), "Name, sum, label"},
		{parcels.Computing(SQL{"label": "!"}), "number, Name, sent, sum, tags, label, label!"},
		{parcels, "number, Name, sent, sum, tags, label, label"},
	} {
		if got := show(c.list); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAnUnknownNamePanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("a misspelt column was ignored")
		}
	}()
	parcels.Without("nmae")
}
