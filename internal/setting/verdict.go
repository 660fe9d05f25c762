package setting

// Verdict is what the API has said of a key.
type Verdict string

// The verdicts. A key that the API has not judged yet has "".
const (
	// Dynamic keys are set through the API.
	Dynamic Verdict = "dynamic"
	// Hidden keys are dynamic, but the API never shows their values.
	Hidden Verdict = "hidden"
	// Static keys are read when a node starts.
	Static Verdict = "static"
)

// Verdicts holds the verdicts by key.
type Verdicts map[string]Verdict

// Live reports whether the API is known to set the key.
func (v Verdicts) Live(key string) bool {
	return v[key] == Dynamic || v[key] == Hidden
}
