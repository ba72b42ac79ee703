package retrying_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/waybill/waybill/test/testenv"
)

// order asks a program for one call, with all the retries that its library makes.
type order struct {
	Port   int    `json:"port"`
	Token  string `json:"token"`
	Kind   kind   `json:"kind"`
	Ref    string `json:"ref"`
	Amount int    `json:"amount"`
	// Once says that no later call repeats this payment, so that a library may name it by itself.
	Once bool `json:"once"`
}

// result is how a call ended for the program.
type result struct {
	Ref string
	// Paid is set if the library has reported a success. It is the backend's id of the payment.
	Paid        string
	Status      int
	Code, Error string
}

// program is a process that pays with one of the libraries.
type program struct {
	mu      sync.Mutex
	orders  *json.Encoder
	waiting map[string]chan result
	ended   chan struct{}
}

func script(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return string(text)
}

func commandOf(t *testing.T, library string) *exec.Cmd {
	if library == "urllib3" {
		return exec.Command(testenv.Program(t, "urllib3"), "-I", "-c", script(t, "urllib3.py"))
	}
	command := exec.Command(testenv.Program(t, "node"), "--input-type=module", "--eval", script(t, library+".mjs")+script(t, "orders.mjs"))
	command.Dir = testenv.NodeProject(t, "retrying", library)
	return command
}

// startProgram starts one that ends with its input, and so with the test's process at the latest.
func startProgram(t *testing.T, library string) *program {
	command := commandOf(t, library)
	// It gets no proxy's address, and no home in which to keep anything.
	command.Env, command.Stderr = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, t.Output()
	input, err := command.StdinPipe()
	must(t, err)
	output, err := command.StdoutPipe()
	must(t, err)
	must(t, command.Start())
	p := &program{orders: json.NewEncoder(input), waiting: map[string]chan result{}, ended: make(chan struct{})}
	go p.handOut(json.NewDecoder(output))
	t.Cleanup(func() {
		input.Close()
		<-p.ended
		if err := command.Wait(); err != nil {
			t.Errorf("%s: %v", library, err)
		}
	})
	return p
}

func (p *program) handOut(results *json.Decoder) {
	defer close(p.ended)
	for {
		var r result
		if results.Decode(&r) != nil {
			return
		}
		p.mu.Lock()
		p.waiting[r.Ref] <- r
		p.mu.Unlock()
	}
}

// begin starts a call, and returns the wait for its end.
func (p *program) begin(t *testing.T, o order) (await func() result) {
	done := make(chan result, 1)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting[o.Ref] = done
	must(t, p.orders.Encode(o))
	return func() (r result) {
		t.Helper()
		select {
		case r = <-done:
		case <-p.ended:
			t.Fatal("the program has ended")
		case <-time.After(3 * time.Minute):
			t.Fatal("the call does not end")
		}
		return r
	}
}
