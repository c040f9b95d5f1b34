package repocheck

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\p{L}\p{N} -]`)
)

func hasAnchor(page []byte, anchor string) bool {
	for _, match := range heading.FindAllSubmatch(page, -1) {
		if strings.ReplaceAll(strings.ToLower(string(punctuation.ReplaceAll(match[1], nil))), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(root + "/docs/*.md")
	for _, path := range append(pages, root+"/README.md") {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllStringSubmatch(string(page), -1) {
			target := page
			if match[1] != "" {
				target, err = os.ReadFile(filepath.Join(filepath.Dir(path), match[1]))
			}
			if err != nil || match[2] != "" && !hasAnchor(target, match[2]) {
				t.Errorf("%s: %s leads nowhere", filepath.Base(path), match[0])
			}
			err = nil
		}
	}
}
