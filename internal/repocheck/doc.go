// Package repocheck holds the tests of the repository as a whole: its imports and its manual.
package repocheck
