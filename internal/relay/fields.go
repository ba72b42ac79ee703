package relay

// Fields are the values of a request's index fields, by their names in the config.
// They are as the request spelled them. Nobody changes a map once an entry has it.
type Fields map[string]string

// MaxFieldValue bounds the bytes of an index field's value. A longer one is left out.
const MaxFieldValue = 256
