package auditreport

import (
	"cmp"
	"context"
	"os"

	"github.com/polder/polder/audit"
	"github.com/polder/polder/internal/atomicfile"
)

// Save checks an area into a results file, whole or not at all, and shows each result to observe.
func Save(ctx context.Context, model *audit.Model, area audit.Area, path string, rules atomicfile.Options, observe func(*audit.Result)) error {
	return atomicfile.Write(path, rules, func(file *os.File) error {
		writer, err := audit.NewWriter(file, path, model)
		if err != nil {
			return err
		}
		return cmp.Or(audit.Check(ctx, model, area, func(result *audit.Result) error {
			observe(result)
			return writer.Write(result)
		}), writer.Close())
	})
}
