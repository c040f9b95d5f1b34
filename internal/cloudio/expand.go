package cloudio

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Expand turns files, folders and glob patterns into a sorted list of clouds, each path once. A folder gives the
// clouds directly in it, hidden ones apart, and only its LAS, LAZ and PLY files if it has any: text files beside
// those are notes and tables. An argument that gives nothing is an error.
func Expand(args ...string) ([]string, error) {
	var clouds []string
	for _, arg := range args {
		found, err := expand(arg)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s: no point clouds there (%s)", arg, suffixList())
		}
		clouds = append(clouds, found...)
	}
	slices.Sort(clouds)
	seen := make(map[string]bool, len(clouds))
	return slices.DeleteFunc(clouds, func(path string) bool {
		if absolute, err := filepath.Abs(path); err == nil {
			path = absolute
		}
		repeated := seen[path]
		seen[path] = true
		return repeated
	}), nil
}

func expand(arg string) ([]string, error) {
	info, err := os.Stat(arg)
	switch {
	case err == nil && info.IsDir():
		return cloudsIn(arg)
	case err == nil:
		return []string{filepath.Clean(arg)}, nil
	case !strings.ContainsAny(arg, "*?["):
		return nil, fmt.Errorf("%s: %w", arg, errors.Unwrap(err))
	}
	matches, err := filepath.Glob(arg)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", arg, err)
	}
	var clouds []string
	for _, match := range matches {
		if isFolder(match) && !isHidden(match) {
			inside, err := cloudsIn(match)
			if err != nil {
				return nil, err
			}
			clouds = append(clouds, inside...)
		} else if IsCloud(match) && !isHidden(match) {
			clouds = append(clouds, match)
		}
	}
	return clouds, nil
}

func cloudsIn(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var binary, text []string
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch f, err := formatOf(path); {
		case err != nil || isHidden(path) || !entry.Type().IsRegular() && isFolder(path):
		case f.family == textFamily:
			text = append(text, path)
		default:
			binary = append(binary, path)
		}
	}
	if len(binary) > 0 {
		return binary, nil
	}
	return text, nil
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
