"""What the tests, the demo, the chaos run and the benchmarks share: servers and their drivers."""
