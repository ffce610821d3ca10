package schema

// Origin starts every stored row.
type Origin struct {
	Run    string `col:"run" doc:"Name of the run."`
	Source string `col:"source" doc:"The input's path below its PATH; with several, after enough of that PATH to tell them apart. For a kernel, its descriptor."`
}

// Place is a folder of a run.
type Place struct {
	Run string
	// Folder is its path below the PATH given, or "." for the PATH itself.
	Folder string
	// Prefix starts the source of each of its files. It is empty or ends in a slash.
	Prefix string
}

// Source returns how tables refer to one of the folder's files; no file has no source.
func (p Place) Source(file string) string {
	if file == "" {
		return ""
	}
	return p.Prefix + file
}

// Origin starts a row about one of the folder's files.
func (p Place) Origin(file string) Origin { return Origin{p.Run, p.Source(file)} }
