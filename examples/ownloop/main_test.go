package main

func Example() {
	main()
	// Output:
	// write_file: ok=true
	// run_shell: ok=false
	// I wrote a.txt, and may not remove it.
}
