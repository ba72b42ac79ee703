package app

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/outbox/kafka"
	"github.com/waybill/waybill/internal/outbox/webhook"
	"github.com/waybill/waybill/internal/relay"
)

// peers are the backends and sinks of one version of the config. Two versions
// share each peer that is the same in both, with its connections and its token.
type peers struct {
	backends peerSet[relay.TargetName, Backend]
	sinks    peerSet[outbox.SinkName, closableSink]
}

type closableSink interface {
	outbox.Sink
	Close()
}

type closable interface{ Close() }

// peer is a backend or a sink, with what it was opened from.
type peer[Client closable] struct {
	client Client
	from   config.Snapshot
}

type peerSet[Name ~string, Client closable] map[Name]*peer[Client]

// add takes the earlier peer of that name if it was opened from the same, and else opens one.
func (s peerSet[Name, Client]) add(name Name, from config.Snapshot, earlier peerSet[Name, Client], open func() (Client, error)) error {
	if kept := earlier[name]; kept != nil && kept.from.Equal(from) {
		s[name] = kept
		return nil
	}
	client, err := open()
	if err == nil {
		s[name] = &peer[Client]{client, from}
	}
	return err
}

// without returns the peers that the other set does not share.
func (s peerSet[Name, Client]) without(other peerSet[Name, Client]) peerSet[Name, Client] {
	rest := maps.Clone(s)
	maps.DeleteFunc(rest, func(name Name, p *peer[Client]) bool { return other[name] == p })
	return rest
}

func (s peerSet[Name, Client]) names() []Name { return slices.Sorted(maps.Keys(s)) }

func (s peerSet[Name, Client]) close() {
	for _, p := range s {
		p.client.Close()
	}
}

func (p peers) without(other peers) peers {
	return peers{p.backends.without(other.backends), p.sinks.without(other.sinks)}
}

// close lets a backend's calls under way finish. A sink must have none.
func (p peers) close() {
	p.backends.close()
	p.sinks.close()
}

// successors returns the peers of a config. They connect to nothing yet.
func (p peers) successors(cfg config.Config) (peers, error) {
	next := peers{peerSet[relay.TargetName, Backend]{}, peerSet[outbox.SinkName, closableSink]{}}
	if err := next.addAll(cfg, p); err != nil {
		next.without(p).close()
		return peers{}, err
	}
	return next, nil
}

func (p peers) addAll(cfg config.Config, earlier peers) error {
	for _, name := range slices.Sorted(maps.Keys(cfg.Relay.Targets)) {
		settings := cfg.Relay.Targets[name]
		open := func() (Backend, error) { return OpenBackend(settings, cfg.Relay) }
		if err := p.backends.add(relay.TargetName(name), config.SnapshotOf(settings), earlier.backends, open); err != nil {
			return err
		}
	}
	if settings := cfg.Events.Kafka; settings != nil {
		open := func() (closableSink, error) { return kafka.New(*settings) }
		if err := p.sinks.add(outbox.SinkName(settings.Name), config.SnapshotOf(*settings), earlier.sinks, open); err != nil {
			return err
		}
	}
	for i, settings := range cfg.Events.Webhooks {
		open := func() (closableSink, error) { return webhook.New(settings) }
		if err := p.sinks.add(outbox.SinkName(settings.Name), config.SnapshotOf(settings), earlier.sinks, open); err != nil {
			return fmt.Errorf("events.webhooks[%d]: %w", i, err)
		}
	}
	return nil
}

func (p *Parts) openPeers(_ context.Context, cfg config.Config, _ *slog.Logger) (err error) {
	if p.peers, err = p.peers.successors(cfg); err != nil {
		return err
	}
	p.onClose(func() { p.peers.close() }) // those of the latest reload
	for name, backend := range p.peers.backends {
		p.Backends[name] = backend.client
	}
	for name, sink := range p.peers.sinks {
		p.Sinks[name] = sink.client
	}
	return nil
}
