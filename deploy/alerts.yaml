# Example alert rules for Prometheus. docs/monitoring.md says what to do about each.
#
# Every node reports the same gauges of the database, hence max by (…). The rules
# take one job to be one hub.
groups:
  - name: waybill
    rules:
      - alert: WaybillDown
        expr: up{job="waybill"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The node {{ $labels.instance }} does not answer."}

      - alert: WaybillDatabaseAway
        expr: waybill_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The node {{ $labels.instance }} cannot read its database."}

      - alert: WaybillNotReady
        expr: waybill_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The node {{ $labels.instance }} is not ready: its log says why."}

      - alert: WaybillStoreStopped
        expr: max by (job, reason) (waybill_store_stopped) == 1
        labels: {severity: critical}
        annotations: {summary: "A node has stopped work on its stores: {{ $labels.reason }}."}

      - alert: WaybillDiskLow
        expr: waybill_data_free_bytes < 1e9
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The data folder of {{ $labels.instance }} has under 1 GB free."}

      - alert: WaybillSQLiteLogGrows
        expr: waybill_sqlite_log_bytes > 5e8
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "SQLite's log on {{ $labels.instance }} is above 500 MB."}

      - alert: WaybillCertificateExpires
        expr: min by (job, key) (waybill_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
        labels: {severity: warning}
        annotations: {summary: "The certificate of {{ $labels.key }} expires within 30 days."}

      - alert: WaybillReloadRefused
        expr: waybill_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has refused its new config, and runs on the old one."}

      - alert: WaybillServerErrors
        expr: >
          sum by (job) (rate(waybill_http_request_duration_seconds_count{route=~"/api/.*", status=~"5.."}[5m]))
          / sum by (job) (rate(waybill_http_request_duration_seconds_count{route=~"/api/.*"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "More than 5% of the API's requests fail."}

      - alert: WaybillSignInsFail
        expr: sum by (job) (rate(waybill_http_request_duration_seconds_count{route!="unknown", status="401"}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Requests keep getting 401."}

      - alert: WaybillRelayErrors
        expr: >
          sum by (job) (rate(waybill_http_request_duration_seconds_count{route=~"/relay/.*", status=~"5.."}[5m]))
          / sum by (job) (rate(waybill_http_request_duration_seconds_count{route=~"/relay/.*"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "More than 5% of the relay's answers are errors."}

      - alert: WaybillLedgerRefuses
        expr: sum by (job) (rate(waybill_relay_answers_total{code="E905"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Callers keep getting E905."}

      - alert: WaybillGUIDsReused
        expr: sum by (job, target) (increase(waybill_relay_answers_total{code="E904"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "A caller of {{ $labels.target }} has used a GUID for another request."}

      - alert: WaybillFailedTransactions
        expr: max by (job, target) (waybill_ledger_oldest_seconds{state="FAILED"}) > 3600
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "A transaction for {{ $labels.target }} is FAILED and over an hour old."}

      - alert: WaybillUnknownTransactions
        expr: max by (job, target) (waybill_ledger_oldest_seconds{state="UNKNOWN"}) > 600
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "A transaction for {{ $labels.target }} is UNKNOWN and over 10 minutes old."}

      - alert: WaybillReversalUnconfirmed
        expr: max by (job, target) (waybill_ledger_reversing) > 0
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.target }} has left reversals unconfirmed for 10 minutes."}

      - alert: WaybillPendingDenied
        expr: max by (job, target) (waybill_ledger_denied) > 0
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.target }} took a request, and its lookup finds no trace of it."}

      - alert: WaybillPendingStalled
        expr: max by (job, target) (waybill_ledger_oldest_seconds{state="PENDING"}) > 86400
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "A transaction for {{ $labels.target }} is PENDING and over a day old."}

      - alert: WaybillPendingWithoutLookup
        expr: >
          max by (job, target) (waybill_ledger_unfinished{state="PENDING"}) > 0
          unless max by (job, target) (waybill_target_has_lookup) == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.target }} has PENDING transactions, and no lookup to end them."}

      - alert: WaybillQueueStalled
        expr: max by (job, target) (waybill_ledger_oldest_seconds{state="RECEIVED"}) > 900
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "A request has waited over 15 minutes to be sent to {{ $labels.target }}."}

      - alert: WaybillRepliesStalled
        expr: min by (job, target) (waybill_route_replies_pending) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Answers of {{ $labels.target }} wait to be published to partners."}

      - alert: WaybillBreakerOpen
        expr: max by (job, target) (waybill_target_breaker_open) == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Calls to {{ $labels.target }} keep failing."}

      - alert: WaybillTargetPaused
        expr: max by (job, target) (waybill_target_paused) == 1
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.target }} has been paused for an hour."}

      - alert: WaybillScansStalled
        expr: max by (job) (waybill_messages_oldest_seconds{status="SCAN_PENDING"}) > 600
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "A message has waited over 10 minutes for its verdict."}

      - alert: WaybillScansFailed
        expr: max by (job) (waybill_messages_held{status="SCAN_FAILED"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Messages whose scan failed wait for an operator."}

      - alert: WaybillFilesWait
        expr: max by (job) (waybill_files_waiting_oldest_seconds) > 3600
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "A file has waited over an hour, and is not known to be whole."}

      - alert: WaybillThreatFound
        expr: sum by (job) (increase(jeap_mes_malware_scan_result_counter_total{scanResult="THREATS_FOUND"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "The scanner has found a threat."}

      - alert: WaybillVerdictsDropped
        expr: sum by (job, reason) (increase(waybill_verdicts_dropped_total{reason=~"exhausted|malformed"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Verdicts from SQS were dropped: {{ $labels.reason }}."}

      - alert: WaybillOutboxLag
        expr: max by (job, sink) (waybill_outbox_lag_seconds) > 300
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The sink {{ $labels.sink }} is over 5 minutes behind."}

      - alert: WaybillEventsParked
        expr: max by (job, sink) (waybill_outbox_parked) > 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The sink {{ $labels.sink }} has refused events."}

      - alert: WaybillPartnerOverdue
        expr: max by (job, bp_id) (waybill_partner_overdue_seconds) > 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The upload that is expected of {{ $labels.bp_id }} has not come."}

      - alert: WaybillCredentialExpires
        expr: min by (job, kind, account, credential) (waybill_credential_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The credential {{ $labels.credential }} of {{ $labels.account }} ends within 14 days or has ended, and has no successor."}

      - alert: WaybillApprovalWaits
        expr: max by (job) (waybill_approvals_oldest_seconds) > 4 * 3600
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "An action has waited over 4 hours for a second person."}

      - alert: WaybillUnreadableData
        expr: sum by (job) (increase(waybill_encryption_unreadable_total[15m])) > 0
        labels: {severity: critical}
        annotations: {summary: "Stored data could not be decrypted."}

      - alert: WaybillClearData
        expr: max by (job) (waybill_encryption_clear_data) == 1
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "Encryption is on, but what was stored before is still in clear."}
