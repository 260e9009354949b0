// Package atinit uses headstart while the program is still starting up. Only ua's main package imports it.
package atinit
