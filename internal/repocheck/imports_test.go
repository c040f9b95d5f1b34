package repocheck

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	root   = "../.."
	module = "github.com/polder/polder/"
)

// A package may reach, directly or through internal packages, only its own folder and the tiers below.
var tiers = [][]string{
	{"csrc", "las", "cloud", "metrics", "fusion"},
	{"device", "knn", "dgcnn"},
	{"classify", "audit"},
	{"bench"},
	{"cmd"},
}

var withoutCgo = []string{"las", "cloud", "metrics", "fusion", "audit"}

func folderOf(pkg string) string { return strings.Split(pkg, "/")[0] }

func tierOf(pkg string) int {
	return slices.IndexFunc(tiers, func(tier []string) bool { return slices.Contains(tier, folderOf(pkg)) })
}

// imports lists each package's imports from this module, and "C".
func imports(t *testing.T) map[string][]string {
	all := map[string][]string{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || path == root {
			return err
		}
		if slices.Contains([]string{".git", "testdata", "build"}, entry.Name()) {
			return fs.SkipDir
		}
		pkg, _ := build.ImportDir(path, 0) // a folder without Go has no imports
		if pkg.IsCommand() && strings.Contains(path, "/internal/") {
			return nil // a developers' tool, which nothing can import
		}
		for _, imported := range pkg.Imports {
			if ours, ok := strings.CutPrefix(imported, module); ok || imported == "C" {
				name := strings.TrimPrefix(path, root+"/")
				all[name] = append(all[name], ours)
			}
		}
		return nil
	})
	if err != nil || len(all["cmd/polder"]) == 0 {
		t.Fatalf("cannot list the packages: %v", err)
	}
	return all
}

func reach(all map[string][]string, pkg string, found map[string]bool) map[string]bool {
	for _, imported := range all[pkg] {
		if !found[imported] {
			found[imported] = true
			reach(all, imported, found)
		}
	}
	return found
}

func TestImportsPointOneWay(t *testing.T) {
	all := imports(t)
	for pkg, direct := range all {
		if slices.Contains(direct, "C") && pkg != "csrc" {
			t.Errorf("%s uses cgo, which belongs in csrc", pkg)
		}
		if folderOf(pkg) == "internal" {
			continue
		}
		if tierOf(pkg) < 0 {
			t.Errorf("%s is in no tier", pkg)
		}
		for reached := range reach(all, pkg, map[string]bool{}) {
			if reached == "C" && slices.Contains(withoutCgo, folderOf(pkg)) {
				t.Errorf("%s needs cgo", pkg)
			}
			if folderOf(reached) != folderOf(pkg) && tierOf(reached) >= tierOf(pkg) {
				t.Errorf("%s depends on %s, which is not below it", pkg, reached)
			}
		}
	}
}
