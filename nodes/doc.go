// Package nodes holds the parts that an agent's graph is made of: a
// conversation ([Messages]), a node that calls a model ([Model]), a node that
// runs the tools it asks for ([Toolbox]), and what nodes and tools tell the
// client ([Progress], [EmitArtifact], [Fail]).
//
// Models, messages and callbacks are Eino's. Package agents/react wires these
// parts into the usual loop; use them directly for a graph of another shape.
package nodes
