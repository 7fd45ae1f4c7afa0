// usage: go_tree THREADS
//
// The tree of benches/pool/tree.c, with a goroutine for each node.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
)

const children = 10

func visit(first, leaves uint64, sum *uint64, parent *sync.WaitGroup) {
	defer parent.Done()
	if leaves == 1 {
		*sum = first
		return
	}
	var sums [children]uint64
	var group sync.WaitGroup
	each := leaves / children
	group.Add(children)
	for i := range uint64(children) {
		go visit(first+i*each, each, &sums[i], &group)
	}
	group.Wait()
	for _, part := range sums {
		*sum += part
	}
}

func main() {
	threads, err := strconv.Atoi(os.Args[1])
	if err != nil {
		panic(err)
	}
	runtime.GOMAXPROCS(threads)
	var sum uint64
	var root sync.WaitGroup
	root.Add(1)
	go visit(0, 1_000_000, &sum, &root)
	root.Wait()
	fmt.Println(sum)
}
