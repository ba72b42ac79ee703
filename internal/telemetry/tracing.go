package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/buildinfo"
)

const (
	traceParentHeader = "Traceparent"
	flushTimeout      = 2 * time.Second

	targetKey attribute.Key = "waybill.target"
	guidKey   attribute.Key = "waybill.guid"
	stateKey  attribute.Key = "waybill.state"
	codeKey   attribute.Key = "waybill.code"
	resultKey attribute.Key = "waybill.result"
)

// tracing sends spans to a collector. It is nil where there is none.
type tracing struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
}

func newTracing(ctx context.Context, settings config.Tracing, log *slog.Logger) (*tracing, error) {
	if settings.Endpoint == "" {
		return nil, nil
	}
	endpoint, err := url.Parse(settings.Endpoint)
	if err != nil {
		return nil, fmt.Errorf("tracing.endpoint: %w", err)
	}
	if strings.Trim(endpoint.Path, "/") == "" {
		endpoint.Path = "/v1/traces"
	}
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(endpoint.String()))
	if err != nil {
		return nil, fmt.Errorf("tracing.endpoint: %w", err)
	}
	own := resource.NewSchemaless(attribute.String("service.name", "waybill"), attribute.String("service.version", buildinfo.Version()))
	service, err := resource.Merge(own, resource.Environment())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	// The batcher drops spans when its queue is full, so a dead collector slows nothing.
	provider := sdk.NewTracerProvider(sdk.WithBatcher(&loggingExporter{SpanExporter: exporter, log: log}), sdk.WithResource(service),
		sdk.WithSampler(sdk.ParentBased(sdk.TraceIDRatioBased(settings.SampleRatio))))
	return &tracing{provider, provider.Tracer("waybill")}, nil
}

func (t *tracing) on() bool { return t != nil }

// start begins a span below the header's traceparent, or else a new trace.
func (t *tracing) start(header http.Header, name string, kind trace.SpanKind, attributes ...attribute.KeyValue) trace.Span {
	ctx := trace.ContextWithRemoteSpanContext(context.Background(), parentIn(header))
	_, span := t.tracer.Start(ctx, name, trace.WithSpanKind(kind), trace.WithAttributes(attributes...))
	return span
}

func endSpan(span trace.Span, failed bool, attributes ...attribute.KeyValue) {
	span.SetAttributes(attributes...)
	if failed {
		span.SetStatus(codes.Error, "")
	}
	span.End()
}

// Close sends the spans that wait, for two seconds at most.
func (t *Telemetry) Close() {
	if t.tracing.on() {
		ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		_ = t.tracing.provider.Shutdown(ctx) // spans are not worth a failed exit
	}
}

// parentIn returns the zero context unless the header holds one valid traceparent.
func parentIn(header http.Header) trace.SpanContext {
	if len(header[traceParentHeader]) != 1 {
		return trace.SpanContext{}
	}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), propagation.HeaderCarrier(header)))
}

func formatTraceParent(span trace.SpanContext) string {
	if !span.IsValid() {
		return ""
	}
	return "00-" + span.TraceID().String() + "-" + span.SpanID().String() + "-" + span.TraceFlags().String()
}

// loggingExporter reports an outage once, in the hub's own log.
type loggingExporter struct {
	sdk.SpanExporter
	log     *slog.Logger
	failing atomic.Bool
}

func (e *loggingExporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	err := e.SpanExporter.ExportSpans(ctx, spans)
	if failedBefore := e.failing.Swap(err != nil); err != nil && !failedBefore {
		e.log.Warn("the trace collector takes no spans; they are dropped until it does", "error", err)
	}
	return nil
}
