package problem

// Explain is From for an error about one row of many, which is part of an answer
// that succeeds. It is an admin.Explain.
func Explain(err error) (status int, detail string) {
	p := From(err)
	return p.Status, p.Detail
}
