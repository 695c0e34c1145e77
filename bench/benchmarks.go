package main

const (
	small   = 200      // bytes
	large   = 64 << 10 // bytes
	callers = 32
)

// peerBenchmarks lists what is measured against a peer.
func peerBenchmarks() []benchmark {
	return []benchmark{
		{key: "hook_latency", unit: "µs", atLeast: 3, setUp: hookLatency(small, (*harness).goPlugin)},
		{key: "hook_throughput", unit: "calls/s", atLeast: 2, moreIsBetter: true, setUp: hookThroughput},
		{key: "hook_64k", unit: "µs", atLeast: 1, setUp: hookLatency(large, (*harness).goPlugin)},
		{key: "python_latency", unit: "µs", atLeast: 1.2, setUp: hookLatency(small, (*harness).pythonPlugin)},
		{key: "start", unit: "ms", atLeast: 2, setUp: startToFirstCall},
		{key: "plugin_memory", unit: "MB", atLeast: 2, rounds: 3, setUp: pluginMemory},
		{key: "reload_pause", unit: "ms", atLeast: 5, setUp: reloadPause},
		{key: "inprocess", unit: "ns", setUp: inProcess},
		{key: "mcp_latency", unit: "µs", atLeast: 3, setUp: mcpLatency},
	}
}

// growthBenchmarks lists what is measured against a limit.
func growthBenchmarks() []benchmark {
	return []benchmark{
		{key: "growth_start", unit: "ms", atMost: 12, rounds: 5, setUp: growthOfStart},
		{key: "growth_call", unit: "µs", atMost: 1.1, setUp: growthOfCall},
		{key: "growth_save", unit: "ms", atMost: 1.5, setUp: growthOfSave},
		{key: "growth_edit", unit: "ms", atMost: 0.5, rounds: 5, setUp: editBesidePackages},
		{key: "host_memory_small", unit: "MB", atMost: 50, rounds: 3, setUp: hostMemory(10)},
		{key: "host_memory_large", unit: "MB", atMost: 150, rounds: 3, setUp: hostMemory(1000)},
		{key: "host_idle", unit: "% of a core", atMost: 1, rounds: 1, setUp: hostIdle},
	}
}
