package device

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/polder/polder/csrc"
)

// LibraryVariable names the environment variable that gives the CUDA library's path.
const LibraryVariable = "POLDER_CUDA_LIBRARY"

const libraryName = "libpolder_cuda.so"

// findLibrary looks where the archive, `make install` and `make cuda` put the library, and then leaves the search to
// the dynamic loader.
func findLibrary() string {
	if path := os.Getenv(LibraryVariable); path != "" {
		return path
	}
	if program, err := os.Executable(); err == nil {
		for _, folder := range []string{".", "../lib", "cuda"} {
			path := filepath.Join(filepath.Dir(program), folder, libraryName)
			if _, err := os.Stat(path); err == nil {
				return path
			}
		}
	}
	return libraryName
}

func findCards() (library string, count int, err error) {
	library = findLibrary()
	count, err = csrc.CountCUDA(library)
	switch {
	case err != nil && strings.HasPrefix(err.Error(), libraryName+": cannot open"):
		err = fmt.Errorf("%s is not installed (`make cuda` builds it)", libraryName)
	case err == nil && count == 0:
		err = errors.New("CUDA sees no card")
	}
	return library, count, err
}
