package cloudio

// StepMetres returns the step in which the file stores an axis (0 to 2), or 0 for a format that states none.
func (f *File) StepMetres(axis int) float64 {
	if s, isLAS := f.source.(lasSource); isLAS {
		return s.Header().Scale[axis] * [3]float64{f.Horizontal, f.Horizontal, f.Vertical}[axis]
	}
	return 0
}
