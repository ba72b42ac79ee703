package torture

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"syscall"

	"github.com/waybill/waybill/test/torture/chaos"
	"github.com/waybill/waybill/test/torture/load"
)

// catchUpTries allows for a node that is still finding its connections dead.
const catchUpTries = 3

// startFiles takes on the SFTP partners, and runs the commands that serve folders.
func (r *rig) startFiles() {
	if err := r.clients.Enrol(); err != nil {
		r.t.Fatal(err)
	}
	var err error
	if r.services, err = r.clients.Services(); err != nil {
		r.t.Fatal(err)
	}
	for _, service := range r.services {
		log := io.MultiWriter(service.Output, r.create(service.Name+".log"))
		client := chaos.StartClient(service.Name, log, func(ctx context.Context) *exec.Cmd { return r.site.Command(ctx, service.Args()...) })
		r.t.Cleanup(func() { client.Close() })
		r.plan.Clients = append(r.plan.Clients, client)
	}
}

// hurryFolders ends the pauses that the commands have begun during the faults.
func (r *rig) hurryFolders() {
	for _, client := range r.plan.Clients {
		client.WhileDown(syscall.SIGKILL, func() {})
	}
}

// stopFolders ends the commands, and has "waybill collect" save what is left. It returns that type of message.
func (r *rig) stopFolders() (collected string, complaints []string) {
	if r.services == nil {
		return "", nil
	}
	for _, client := range r.plan.Clients {
		complaints = append(complaints, client.Close()...)
	}
	defer r.clients.PickUp()
	for try := 1; ; try++ {
		switch result := r.site.Run(r.clients.CollectArgs()...); {
		case result.ExitCode == 0:
			return load.CollectedType, complaints
		case try == catchUpTries:
			return load.CollectedType, append(complaints, fmt.Sprintf("waybill collect did not catch up: exit %d: %.600s", result.ExitCode, result.Stderr))
		}
	}
}
