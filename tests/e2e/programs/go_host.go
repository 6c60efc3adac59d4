// Calls counted_library.c from goroutines that Go has to preempt, and ends as the argument says.
package main

// void work(long calls);
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

var nothing *int

func faultIsRecovered() (recovered bool) {
	defer func() { recovered = recover() != nil }()
	return *nothing == 0
}

func main() {
	var stop int32
	var workers sync.WaitGroup
	for i := 0; i < 4; i++ {
		workers.Add(1)
		go func() {
			defer workers.Done()
			C.work(100000)
			// Only a signal gets a goroutine out of this loop.
			for atomic.LoadInt32(&stop) == 0 {
			}
			C.work(100000)
		}()
	}
	for i := 0; i < 2; i++ {
		runtime.GC()
	}
	atomic.StoreInt32(&stop, 1)
	workers.Wait()
	fmt.Println(faultIsRecovered())

	switch os.Args[1] {
	case "exit":
		os.Exit(3)
	case "panic":
		panic("on purpose")
	case "sigterm":
		syscall.Kill(os.Getpid(), syscall.SIGTERM)
		time.Sleep(time.Hour)
	}
}
