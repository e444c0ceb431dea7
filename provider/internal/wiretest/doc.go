// Package wiretest holds strict stand-ins for hosted model services. Each is an
// HTTP handler that refuses what its service documents as invalid, asks a
// provider (usually a script) for the reply, and streams it in that service's
// format. A *provider.Error becomes the service's error of that category.
package wiretest
