package main

func Example() {
	main()
	// Output:
	// true [{ticket The printer is on fire T-1}] <nil>
}
