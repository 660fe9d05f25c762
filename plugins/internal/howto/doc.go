// Package builtin holds the Go examples of docs/how-to/add-a-plugin.md, exactly
// as they would stand in plugins/builtin. The charm does not link it.
package builtin
