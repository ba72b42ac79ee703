package testenv

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"time"
)

// Systems draw the ports of outgoing connections from 32768 upwards. Below
// that, none can take the port of a server that is restarting.
const firstPort, portCount = 12000, 20000

// reservations keeps the sockets from being collected, which would close them.
var reservations struct {
	sync.Mutex
	sockets []net.PacketConn
}

// FreePort returns a TCP port on 127.0.0.1 that no other caller gets, in this
// process or another, until this process ends.
func FreePort(t TB) int {
	t.Helper()
	for range 1000 {
		if port := firstPort + rand.IntN(portCount); reserve(port) {
			return port
		}
	}
	t.Fatalf("testenv: no free port from %d to %d", firstPort, firstPort+portCount-1)
	return 0
}

// FreeAddress is [FreePort] as "127.0.0.1:PORT".
func FreeAddress(t TB) string {
	t.Helper()
	return loopback(FreePort(t))
}

// reserve holds the UDP port of the same number as a lock between processes.
func reserve(port int) bool {
	lock, err := net.ListenPacket("udp4", loopback(port))
	if err != nil {
		return false
	}
	// A listener would be no safe probe: a child that is forked meanwhile holds it until its exec.
	if accepts(loopback(port)) == nil {
		_ = lock.Close()
		return false
	}
	reservations.Lock()
	defer reservations.Unlock()
	reservations.sockets = append(reservations.sockets, lock)
	return true
}

// listenAgain outwaits a forked child that still holds the address's last listener.
func listenAgain(address string) (net.Listener, error) {
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if listener, err := net.Listen("tcp4", address); err == nil || time.Since(began) > 10*time.Second {
			return listener, err
		}
	}
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func accepts(address string) error {
	conn, err := net.DialTimeout("tcp", address, probeTimeout)
	if err != nil {
		return err
	}
	return conn.Close()
}
