package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"
)

const module = "github.com/cairn/cairn"

type versionCmd struct {
	JSON bool `name:"json" help:"Print JSON."`
}

// versions are those of the program's module, of Cairn within it, and of Go.
type versions struct {
	Program string `json:"program"`
	Cairn   string `json:"cairn"`
	Go      string `json:"go"`
}

func (c *versionCmd) Run(term *terminal, p *Program) error {
	v := buildVersions()
	if c.JSON {
		return json.NewEncoder(term.out).Encode(v)
	}
	_, err := fmt.Fprintf(term.out, "%s %s (Cairn %s, %s)\n", p.name(), v.Program, v.Cairn, v.Go)
	return err
}

func buildVersions() versions {
	const unknown = "(devel)"
	v := versions{Program: unknown, Cairn: unknown, Go: runtime.Version()}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return v
	}
	v.Program = cmp.Or(info.Main.Version, unknown)
	for _, m := range append(info.Deps, &info.Main) {
		if m.Path == module {
			v.Cairn = cmp.Or(cmp.Or(m.Replace, m).Version, unknown)
		}
	}
	return v
}
