package mcp

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// variables fills in the references of a file, and keeps the first error.
type variables struct {
	project string // the folder that the file belongs to
	err     error
}

var (
	// reference matches ${NAME}, ${env:NAME}, ${input:name} and ${NAME:-default}.
	reference = regexp.MustCompile(`\$\{(env:|input:)?([\w./-]+?)(:-[^}]*)?\}`)
	// looseReference also matches $NAME and %NAME%, which may be plain text.
	looseReference = regexp.MustCompile(reference.String() + `|\$[A-Z_][A-Z0-9_]*\b|%[A-Z_][A-Z0-9_]*%`)
	notInVariable  = regexp.MustCompile(`\W`)
)

func (v *variables) expand(text string) string { return v.replace(reference, text) }

// expandAll expands the values of variables or headers. No shell will see
// those, so there a bare $NAME or %NAME% counts too, if that variable is set.
func (v *variables) expandAll(values map[string]scalar) map[string]string {
	if len(values) == 0 {
		return nil
	}
	expanded := make(map[string]string, len(values))
	for name, value := range values {
		expanded[name] = v.replace(looseReference, string(value))
	}
	return expanded
}

func (v *variables) replace(pattern *regexp.Regexp, text string) string {
	if text == "~" || strings.HasPrefix(text, "~/") {
		text = "${userHome}" + text[1:]
	}
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		parts := reference.FindStringSubmatch(match)
		if parts == nil {
			return cmp.Or(os.Getenv(strings.Trim(match, "$%")), match)
		}
		name := parts[2]
		if parts[1] == "input:" { // an editor would prompt for it
			name = strings.ToUpper(notInVariable.ReplaceAllString(name, "_"))
		}
		value, set := v.lookUp(name)
		if fallback, ok := strings.CutPrefix(parts[3], ":-"); ok {
			return cmp.Or(value, fallback)
		}
		if !set && v.err == nil {
			v.err = fmt.Errorf("it refers to %s: set %s in the environment, or disable the server", match, name)
		}
		return value
	})
}

func (v *variables) lookUp(name string) (string, bool) {
	switch name {
	case "workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT":
		return v.project, true
	case "workspaceFolderBasename":
		return filepath.Base(v.project), true
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	case "userHome":
		home, err := os.UserHomeDir()
		return home, err == nil
	default:
		return os.LookupEnv(name)
	}
}

// path expands a path and resolves it from the project's folder.
func (v *variables) path(path string) string {
	if path = v.expand(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(v.project, path)
}
