package main

func Example() {
	main()
	// Output:
	// labctl status | head: safe
	// timeout 5 labctl fire: dangerous
	// make ENV=production: dangerous
}
