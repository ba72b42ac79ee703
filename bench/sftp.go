package main

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/waybill/waybill/test/testenv"
)

const (
	sftpUpload         = "150 MB upload by SFTP"
	sftpDownload       = "150 MB download by SFTP"
	sftpSmallFiles     = "Files of 4 KiB by SFTP, 1,000 at a time"
	sftpParallelUpload = "20 uploads of 150 MB by SFTP"

	openSSH = "sshd"

	largeName = "large.bin"
)

// contender says in a contender's name if the cipher is not the benchmark's own.
func (c cipher) contender(name string) string {
	if c == clientsChoice {
		return name + ", default cipher"
	}
	return name
}

// localFiles is a folder of files to upload.
type localFiles struct {
	dir     string
	digests digests
}

func writeFiles(t testenv.TB, count int, file func(i int) (name string, content []byte)) localFiles {
	dir := tempDir(t)
	for i := range count {
		name, content := file(i)
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return localFiles{dir, digestsOf(t, dir, "*")}
}

func (b *bench) sftpTrials(shared testenv.TB) []trial {
	large := sync.OnceValue(func() localFiles {
		return writeFiles(shared, 1, func(int) (string, []byte) { return largeName, b.large() })
	})
	small := sync.OnceValue(func() localFiles {
		return writeFiles(shared, b.smallFiles, func(i int) (string, []byte) {
			id := randomID()
			return fmt.Sprintf("order-%d.txt", i), append([]byte(id), smallBody[len(id):]...)
		})
	})

	var trials []trial
	add := func(work string, with cipher, on []database, round func(testenv.TB, fileServer) sample) {
		trials = append(trials, trial{name{work, with.contender(openSSH)}, func(t testenv.TB) sample { return round(t, startSSHD(t)) }})
		for _, db := range on {
			trials = append(trials, trial{name{work, with.contender(waybillOn(db))}, func(t testenv.TB) sample {
				return round(t, b.startSFTPHub(t, *b.newSite(t, db)))
			}})
		}
	}
	for _, with := range []cipher{aesGCM, clientsChoice} {
		add(sftpUpload, with, []database{sqlite}, func(t testenv.TB, s fileServer) sample { return b.put(t, s, with, "put", large()) })
		add(sftpDownload, with, []database{sqlite}, func(t testenv.TB, s fileServer) sample { return b.get(t, s, with, large().digests) })
	}
	add(sftpSmallFiles, aesGCM, databases, func(t testenv.TB, s fileServer) sample { return b.put(t, s, aesGCM, "put -f", small()) })
	return append(trials, trial{name{sftpParallelUpload, waybillOn(sqlite)}, func(t testenv.TB) sample {
		return b.putAtOnce(t, b.startSFTPHub(t, *b.newSite(t, sqlite)), large())
	}})
}

// uploads sends the same files again and again, each time into a new folder. To the
// hub that is another message type, and so each is a new message. It is safe for concurrent use.
type uploads struct {
	to      fileServer
	command string
	files   localFiles
	folders atomic.Int64
}

func folderName(number int64) string { return fmt.Sprint("Order", number) }

func (u *uploads) send(through *session) error {
	folder := strconv.Quote(path.Join(u.to.sendFolder(), folderName(u.folders.Add(1))))
	if _, err := through.do("mkdir " + folder); err != nil {
		return err
	}
	_, err := through.do(u.command + " * " + folder)
	return err
}

// audit fails unless the server holds exactly what was sent.
func (u *uploads) audit(stored digests) error {
	sent := digests{}
	for i := range u.folders.Load() {
		for name, digest := range u.files.digests {
			sent[path.Join(folderName(i+1), name)] = digest
		}
	}
	if !maps.Equal(stored, sent) {
		return fmt.Errorf("the server's %d files are not the %d that were sent", len(stored), len(sent))
	}
	return nil
}

func (b *bench) put(t testenv.TB, s fileServer, with cipher, command string, files localFiles) sample {
	client, u := s.login(t, 0).open(t, files.dir, with), &uploads{to: s, command: command, files: files}
	measured := b.measureInTurn(t, s.process(), func() error { return u.send(client) }, func() {})
	check(t, u.audit(s.stored(t)))
	return measured.each(len(files.digests))
}

func (b *bench) putAtOnce(t testenv.TB, s fileServer, files localFiles) sample {
	clients, u := make([]*session, b.atOnce), &uploads{to: s, command: "put", files: files}
	for partner := range clients {
		clients[partner] = s.login(t, partner).open(t, files.dir, aesGCM)
	}
	measured := s.process().sample(t, func() (load, error) { return drive(clients, u.send, once) })
	check(t, u.audit(s.stored(t)))
	return measured
}

func (b *bench) get(t testenv.TB, s fileServer, with cipher, want digests) sample {
	dir, remote := tempDir(t), s.offer(t, largeName, b.large())
	client := s.login(t, 0).open(t, dir, with)
	return b.measureInTurn(t, s.process(), func() error {
		_, err := client.do("get " + strconv.Quote(remote))
		return err
	}, func() {
		if !maps.Equal(digestsOf(t, dir, "*"), want) {
			t.Fatalf("the download is not the file that was offered")
		}
		check(t, os.Remove(filepath.Join(dir, largeName)))
	})
}

// measureInTurn is measure for one client, where each result has a check whose time must not count.
func (b *bench) measureInTurn(t testenv.TB, s *server, do func() error, verify func()) sample {
	repeat := func(span time.Duration) (l load, _ error) {
		for len(l.latencies) == 0 || l.elapsed < span {
			began := time.Now()
			if err := do(); err != nil {
				return l, err
			}
			took := time.Since(began)
			l.elapsed, l.latencies = l.elapsed+took, append(l.latencies, took)
			verify()
		}
		slices.Sort(l.latencies)
		return l, nil
	}
	syscall.Sync()
	_, err := repeat(b.warmUp)
	check(t, err)
	return s.sample(t, func() (load, error) { return repeat(b.timed) })
}
