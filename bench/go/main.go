// The latency workloads in Go: latency table|splay|ring SCALE. Each mirrors its namesake in
// bench/suite, prints the same checksum, and reports the worst stall between two operations.
package main

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

var (
	start                = time.Now()
	lastTick, worstStall time.Duration
)

func tick() {
	now := time.Since(start)
	if lastTick != 0 && now-lastTick > worstStall {
		worstStall = now - lastTick
	}
	lastTick = now
}

func scaled(count int, scale float64) int {
	if product := int(float64(count) * scale); product > 0 {
		return product
	}
	return 1
}

func fold(checksum, value uint64) uint64 {
	return (checksum^value)*0x100000001B3 + 1
}

func scramble(bits uint64) uint64 {
	bits = (bits ^ bits>>32) * 0xD6E8FEB86659FD93
	return bits ^ bits>>32
}

type random uint64

func (r *random) next() uint64 {
	*r = *r*6364136223846793005 + 1442695040888963407
	return scramble(uint64(*r))
}

func (r *random) below(bound int) uint64 {
	return (r.next() >> 32) * uint64(bound) >> 32
}

func usage() {
	fmt.Fprintln(os.Stderr, "usage: latency table|splay|ring SCALE")
	os.Exit(2)
}

func main() {
	if len(os.Args) != 3 {
		usage()
	}
	workloads := map[string]func(float64) uint64{"table": table, "splay": splay, "ring": ring}
	workload := workloads[os.Args[1]]
	scale, err := strconv.ParseFloat(os.Args[2], 64)
	if workload == nil || err != nil {
		usage()
	}
	fmt.Printf("checksum=0x%016x\n", workload(scale))
	fmt.Printf("stall_ms=%g\n", worstStall.Seconds()*1000)
}
