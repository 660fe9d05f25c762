// Package builtin holds the plugins that are compiled into the charm. Each file
// registers its own, so importing the package is all that it takes.
package builtin
