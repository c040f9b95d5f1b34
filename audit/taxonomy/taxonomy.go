// Package taxonomy names the errors of a building model, and groups them into the labels that a learner predicts.
// It follows Ennafii, Le Bris, Lafarge and Mallet (2021).
package taxonomy

import (
	"errors"
	"fmt"
	"strings"
)

// Set is a set of errors.
type Set uint16

// The atomic errors, and the mark of a model that cannot be judged at all.
const (
	BOS Set = 1 << iota // one building split up
	BUS                 // several buildings modelled as one
	BIB                 // a footprint edge misplaced
	BIT                 // wrong footprint topology, such as a missing courtyard
	BIG                 // wrong height; used at LoD1 only
	FOS                 // one facet split up
	FUS                 // several facets merged
	FIB                 // a facet edge misplaced
	FIT                 // wrong facet topology, such as a missing hole
	FIG                 // a wrong plane, such as its slope
	Unqualifiable
)

// The two families of errors, and both together.
const (
	Building = BOS | BUS | BIB | BIT | BIG
	Facet    = FOS | FUS | FIB | FIT | FIG
	Any      = Building | Facet
)

// Label is a question that a learner answers: does the building have any of these errors?
type Label struct {
	Name    string
	Errors  Set
	Meaning string
}

var (
	atomic = []Label{
		{"BOS", BOS, "one building split up"},
		{"BUS", BUS, "several buildings modelled as one"},
		{"BIB", BIB, "a footprint edge misplaced"},
		{"BIT", BIT, "wrong footprint topology"},
		{"BIG", BIG, "wrong height"},
		{"FOS", FOS, "one facet split up"},
		{"FUS", FUS, "several facets merged"},
		{"FIB", FIB, "a facet edge misplaced"},
		{"FIT", FIT, "wrong facet topology"},
		{"FIG", FIG, "a wrong roof plane"},
	}
	unqualifiable = Label{"unqualifiable", Unqualifiable, "cannot be judged"}
	erroneous     = Label{"any", Any, "any error"}
	families      = []Label{{"building", Building, "a building error"}, {"facet", Facet, "a facet error"}}
)

// Find returns the label of that name, in any case: an atomic error, "building", "facet", "any" or "unqualifiable".
func Find(name string) (Label, bool) {
	for _, label := range append([]Label{unqualifiable, erroneous, families[0], families[1]}, atomic...) {
		if strings.EqualFold(label.Name, name) {
			return label, true
		}
	}
	return Label{}, false
}

// AtLoD returns the errors that a model can have at LoD 1, which has no roof facets, or at LoD 2, where the facet
// errors take the place of BIG.
func AtLoD(lod int) Set {
	if lod == 1 {
		return Building
	}
	return Any &^ BIG
}

// String lists the atomic errors, such as "BIB FOS".
func (s Set) String() string {
	var names []string
	for _, label := range atomic {
		if s&label.Errors != 0 {
			names = append(names, label.Name)
		}
	}
	return strings.Join(names, " ")
}

// Scheme chooses how finely errors are told apart.
type Scheme struct {
	// Finesse is 0 for qualifiable or not, 1 for valid or erroneous, 2 for the family and 3 for the atomic error.
	Finesse int
	// Exclusive lets building errors hide facet errors.
	Exclusive bool
}

// Atomic is the paper's scheme: each atomic error learned on its own.
var Atomic = Scheme{Finesse: 3}

// Validate reports a scheme that the taxonomy does not have.
func (s Scheme) Validate() error {
	if s.Finesse < 0 || s.Finesse > 3 {
		return fmt.Errorf("finesse %d is not 0, 1, 2 or 3", s.Finesse)
	}
	if s.Exclusive && s.Finesse < 2 {
		return errors.New("exclusivity needs finesse 2 or 3, which tell building errors from facet errors")
	}
	return nil
}

// Labels returns the scheme's labels among the given errors, which are usually those of [AtLoD] or [Any].
func (s Scheme) Labels(among Set) []Label {
	candidates := atomic
	switch s.Finesse {
	case 0:
		return []Label{unqualifiable}
	case 1:
		return []Label{erroneous}
	case 2:
		candidates = families
	}
	var labels []Label
	for _, label := range candidates {
		if label.Errors&among != 0 {
			labels = append(labels, label)
		}
	}
	return labels
}

// Has reports whether a building with these errors has the label.
func (s Scheme) Has(errors Set, label Label) bool {
	if s.Exclusive && errors&Building != 0 {
		errors &^= Facet
	}
	return errors&label.Errors != 0
}
