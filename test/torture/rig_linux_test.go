package torture

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
	"github.com/waybill/waybill/test/torture/bank"
	"github.com/waybill/waybill/test/torture/chaos"
	"github.com/waybill/waybill/test/torture/check"
	"github.com/waybill/waybill/test/torture/load"
)

// slowCommits makes some commits linger after their numbers are drawn. Otherwise
// a commit is too quick for another to overtake it, or for a fault to meet it.
const slowCommits = `
CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(random() * 0.2); RETURN NULL; END';
DO $$ DECLARE name text; BEGIN
	FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = current_schema() LOOP
		EXECUTE format('CREATE CONSTRAINT TRIGGER linger AFTER INSERT ON %I INITIALLY DEFERRED
			FOR EACH ROW WHEN (random() < 0.02) EXECUTE FUNCTION linger()', name);
	END LOOP;
END $$`

// layout is what a rig is built of.
type layout struct {
	stack hubtest.Stack
	nodes int
	// volumes puts the embedded data folder, or PostgreSQL's, where the power can fail.
	volumes   bool
	encrypted bool
	// release, if set, runs in place of this tree.
	release hubtest.Release
	// onCommand leaves every reversal to an operator.
	onCommand bool
	// files adds the SFTP door and the commands that serve folders. With trustClose the route asks for no proof.
	files, trustClose bool
}

// rig is a hub with servers of its own, and a proxy in every connection.
type rig struct {
	t        *testing.T
	profile  profile
	evidence string
	site     *hubtest.Site
	plan     chaos.Plan
	configs  *configs

	bank       *bank.Bank
	bankServer *httptest.Server
	clients    *load.Load
	services   []load.Service
}

func newRig(t *testing.T, l layout, p profile) *rig {
	r := &rig{t: t, profile: p, evidence: evidenceFolder(t, l.stack), site: hubtest.NewSite(t, hubtest.Embedded).As(l.release)}
	// Each node has a data folder of its own, so the key lies beside them.
	r.site.Env = append(r.site.Env, "WAYBILL_AUTH_LOCAL_KEY_FILE="+filepath.Join(r.site.Dir, "token.key"))
	if l.encrypted {
		r.site.Env = append(r.site.Env, "WAYBILL_ENCRYPTION_KEY_FILES="+r.site.NewKeyFile("store.key"))
	}
	scanner := testenv.StartClamd(t, testenv.ClamdOptions{})
	r.plan = chaos.Plan{
		Seed: p.seed, Scanner: scanner, KillEvery: p.killEvery, ServerEvery: p.serverEvery, MaxPause: p.maxPause,
		Log: r.create("faults.log"),
	}
	var volumeSize int64
	if l.volumes {
		volumeSize, r.profile.faults = p.volumeSize(), slices.Concat(p.faults, []string{chaos.PowerLoss})
	}
	addresses, doors, databases := make([]string, l.nodes), make([]string, l.nodes), make([]string, l.nodes)
	for i := range addresses {
		addresses[i] = testenv.FreeAddress(t)
	}
	var files *load.Files
	if l.files {
		for i := range doors {
			doors[i] = testenv.FreeAddress(t)
		}
		files = &load.Files{Doors: r.link("SFTP", doors...), Dir: t.TempDir()}
	}
	if l.stack == hubtest.Cluster {
		databases = r.startCluster(l.nodes, volumeSize)
	} else if l.volumes {
		r.plan.Volume = chaos.NewVolume(t, r.dataFolder("node0"), volumeSize)
	}
	r.clients = load.New(load.Options{
		Nodes: r.link("client", addresses...), Seed: p.seed, Pace: p.pace, MaxLarge: p.maxLarge, Token: r.site.Token, Card: l.release == "", Files: files,
	})
	t.Cleanup(r.clients.Close)
	hook := httptest.NewServer(http.HandlerFunc(r.clients.Webhook))
	t.Cleanup(hook.Close)
	r.bank = bank.New(p.seed, p.maxLate)
	r.bankServer = httptest.NewServer(r.bank)
	t.Cleanup(r.bankServer.Close)

	banks := r.link("bank", slices.Repeat([]string{r.bankServer.Listener.Addr().String()}, 2)...)
	r.configs = &configs{site: r.site, clients: r.clients, base: load.Config{
		Bank: banks[0], Clamd: r.link("clamd", scanner.Address)[0],
		Webhook: r.link("webhook", hook.Listener.Addr().String())[0], Timeout: callTimeout, MaxProcessing: p.maxProcessing(p.maxLate),
	}}
	if r.clients.Card {
		r.configs.card = &load.Card{OtherAddress: banks[1], MaxProcessing: p.maxProcessing(bank.CardLate(p.maxLate)), OnCommand: l.onCommand, TrustClose: l.trustClose}
	}
	r.plan.Rollout, r.plan.Reloads = r.configs, r.configs
	for i, address := range addresses {
		r.startNode(nodeName(i), address, doors[i], databases[i])
	}
	r.awaitNodes()
	if l.files {
		r.startFiles()
	}
	return r
}

// startCluster returns each node's URL of the database, so that one can be cut off alone.
func (r *rig) startCluster(nodes int, volumeSize int64) (databases []string) {
	postgres, minio := chaos.StartDatabase(r.t, volumeSize), testenv.StartMinIO(r.t)
	r.plan.Database, r.plan.Storage = postgres, minio
	r.profile.faults = slices.Concat(r.profile.faults, []string{chaos.Failover, chaos.CancelledCommits, chaos.RestartWhileCutOff})
	r.site.UseMinIO(minio)
	r.site.S3Endpoint = testenv.WithAddress(minio.Endpoint, r.link("S3", r.hostOf(minio.Endpoint))[0])
	database := postgres.Primary.NewDatabase(r.t)
	r.migrate(database)
	for _, proxy := range r.link("database", slices.Repeat([]string{r.hostOf(database)}, nodes)...) {
		databases = append(databases, testenv.WithAddress(database, proxy))
	}
	postgres.Proxies = r.plan.Links[len(r.plan.Links)-1].Proxies
	postgres.AddStandby()
	return databases
}

func (r *rig) migrate(database string) {
	r.site.DatabaseURL = database
	if result := r.site.Run("migrate"); result.ExitCode != 0 {
		r.t.Fatalf("waybill migrate: %s", result)
	}
	conn, err := pgx.Connect(r.t.Context(), database)
	if err != nil {
		r.t.Fatal(err)
	}
	defer conn.Close(r.t.Context())
	if _, err := conn.Exec(r.t.Context(), slowCommits); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) hostOf(rawURL string) string {
	parsed, err := url.Parse(rawURL)
	if err != nil {
		r.t.Fatal(err)
	}
	return parsed.Host
}

// link puts a proxy before each address, and returns the proxies' addresses.
func (r *rig) link(name string, upstreams ...string) (addresses []string) {
	link := chaos.Link{Name: name, MaxStall: r.profile.maxPause}
	if name == "bank" {
		link.MaxStall = r.profile.maxBankStall
	}
	for _, upstream := range upstreams {
		proxy := testenv.StartProxy(r.t, upstream)
		link.Proxies, addresses = append(link.Proxies, proxy), append(addresses, proxy.Addr)
	}
	r.plan.Links = append(r.plan.Links, link)
	return addresses
}

func (r *rig) dataFolder(node string) string {
	folder := filepath.Join(r.site.Dir, node)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		r.t.Fatal(err)
	}
	return folder
}

func (r *rig) startNode(name, address, door, database string) {
	r.configs.Apply(name)
	args := []string{"serve", "--listen", address, "--config", name + ".yaml", "--data", r.dataFolder(name)}
	node := chaos.StartNode(name, r.create(name+".log"), func(ctx context.Context) *exec.Cmd {
		command := r.site.Command(ctx, args...)
		command.Env = append(command.Env, "WAYBILL_DATABASE_URL="+database)
		if door != "" { // the first node to start makes the key for all
			command.Env = append(command.Env, "WAYBILL_SFTP_LISTEN="+door, "WAYBILL_SFTP_HOST_KEY_FILE="+filepath.Join(r.site.Dir, "host.key"))
		}
		return command
	})
	r.t.Cleanup(func() { node.Close() })
	r.plan.Nodes = append(r.plan.Nodes, node)
}

// awaitNodes does not wait for a node that has refused its store. The checker reports that.
func (r *rig) awaitNodes() {
	for _, node := range r.plan.Nodes {
		testenv.Eventually(r.t, node.Name+" listens", func() bool { return node.Up() || node.Refusals() != nil })
	}
}

func (r *rig) refusals() (all []check.Refusal) {
	for _, node := range r.plan.Nodes {
		all = append(all, node.Refusals()...)
	}
	return all
}

// evidenceFolder outlives the test only if that fails.
func evidenceFolder(t *testing.T, stack hubtest.Stack) string {
	folder, err := os.MkdirTemp("", "waybill-torture-"+string(stack)+"-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the history and the logs are in %s", folder)
		} else if err := os.RemoveAll(folder); err != nil {
			t.Error(err)
		}
	})
	return folder
}

func (r *rig) create(name string) *os.File {
	file, err := os.Create(filepath.Join(r.evidence, name))
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { file.Close() })
	return file
}
