package table

import "regexp"

var (
	// numberLike matches what a spreadsheet may turn into a number, a date, a time or a truth value.
	numberLike = regexp.MustCompile(`(?i)^([\d .,:/%()$€-]+|[\d.,]+e[+-]?\d+|true|false|(\d+[ /-]?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[ /-]?\d{0,4})$`)
	// shortNumber matches the numbers that it shows and saves unchanged.
	shortNumber = regexp.MustCompile(`^(0|[1-9]\d{0,10})$`)
)

// Identifier returns an id as a cell for Write, with a leading apostrophe if a spreadsheet would change it, as it
// does 0503100000004247 and 3-4. Whoever reads the id takes the apostrophe off.
func Identifier(id string) string {
	if numberLike.MatchString(id) && !shortNumber.MatchString(id) && !needsGuard(id) {
		return "'" + id
	}
	return id
}
