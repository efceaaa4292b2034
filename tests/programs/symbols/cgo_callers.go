// Two Go functions make C strings, of 2001 and of 3001 bytes.
package main

// #include <stdlib.h>
import "C"
import "strings"

//go:noinline
func shortName() { C.CString(strings.Repeat("x", 2000)) }

//go:noinline
func longName() { C.CString(strings.Repeat("x", 3000)) }

func main() {
	done := make(chan bool)
	go func() { shortName(); done <- true }()
	longName()
	<-done
}
