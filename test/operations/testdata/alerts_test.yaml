# For promtool test rules. Each alert is silent at minute 20 and fires at minute 90.
rule_files: [../../../deploy/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="waybill", instance="a"}', values: 1x20 0x90}
    alert_rule_test:
      - {alertname: WaybillDown, eval_time: 20m}
      - alertname: WaybillDown
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: critical, instance: a}
            exp_annotations: {summary: "The node a does not answer."}
  - interval: 1m
    input_series:
      - {series: 'waybill_database_up{job="waybill", instance="a"}', values: 1x20 0x90}
    alert_rule_test:
      - {alertname: WaybillDatabaseAway, eval_time: 20m}
      - alertname: WaybillDatabaseAway
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: critical, instance: a}
            exp_annotations: {summary: "The node a cannot read its database."}
  - interval: 1m
    input_series:
      - {series: 'waybill_http_request_duration_seconds_count{job="waybill", instance="a", route="/api/x", status="503"}', values: 0+1x20 21+10x90}
      - {series: 'waybill_http_request_duration_seconds_count{job="waybill", instance="a", route="/api/x", status="200"}', values: 0+50x111}
    alert_rule_test:
      - {alertname: WaybillServerErrors, eval_time: 20m}
      - alertname: WaybillServerErrors
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: critical}
            exp_annotations: {summary: "More than 5% of the API's requests fail."}
  - interval: 1m
    input_series:
      - {series: 'waybill_ledger_oldest_seconds{job="waybill", instance="a", target="bank", state="UNKNOWN"}', values: 590x20 700x90}
      - {series: 'waybill_ledger_oldest_seconds{job="waybill", instance="b", target="bank", state="UNKNOWN"}', values: 590x20 700x90}
      - {series: 'waybill_ledger_oldest_seconds{job="waybill", instance="a", target="bank", state="FAILED"}', values: 9000x20 9000x90}
    alert_rule_test:
      - {alertname: WaybillUnknownTransactions, eval_time: 20m}
      - alertname: WaybillUnknownTransactions
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: critical, target: bank}
            exp_annotations: {summary: "A transaction for bank is UNKNOWN and over 10 minutes old."}
  - interval: 1m
    input_series:
      - {series: 'waybill_ledger_oldest_seconds{job="waybill", instance="a", target="bank", state="RECEIVED"}', values: 890x20 1000x90}
    alert_rule_test:
      - {alertname: WaybillQueueStalled, eval_time: 20m}
      - alertname: WaybillQueueStalled
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning, target: bank}
            exp_annotations: {summary: "A request has waited over 15 minutes to be sent to bank."}
  - interval: 1m
    input_series:
      - {series: 'waybill_route_replies_pending{job="waybill", instance="a", target="bank"}', values: 0x20 1x90}
    alert_rule_test:
      - {alertname: WaybillRepliesStalled, eval_time: 20m}
      - alertname: WaybillRepliesStalled
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning, target: bank}
            exp_annotations: {summary: "Answers of bank wait to be published to partners."}
  - interval: 1m
    input_series:
      - {series: 'waybill_target_breaker_open{job="waybill", instance="a", target="bank"}', values: 0x20 1x90}
    alert_rule_test:
      - {alertname: WaybillBreakerOpen, eval_time: 20m}
      - alertname: WaybillBreakerOpen
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: critical, target: bank}
            exp_annotations: {summary: "Calls to bank keep failing."}
  - interval: 1m
    input_series:
      - {series: 'waybill_target_paused{job="waybill", instance="a", target="bank"}', values: 1x20 1x90}
    alert_rule_test:
      - {alertname: WaybillTargetPaused, eval_time: 20m}
      - alertname: WaybillTargetPaused
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning, target: bank}
            exp_annotations: {summary: "bank has been paused for an hour."}
  - interval: 1m
    input_series:
      - {series: 'waybill_messages_oldest_seconds{job="waybill", instance="a", status="SCAN_PENDING"}', values: 590x20 700x90}
    alert_rule_test:
      - {alertname: WaybillScansStalled, eval_time: 20m}
      - alertname: WaybillScansStalled
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: critical}
            exp_annotations: {summary: "A message has waited over 10 minutes for its verdict."}
  - interval: 1m
    input_series:
      - {series: 'waybill_messages_held{job="waybill", instance="a", status="SCAN_FAILED"}', values: 0x20 1x90}
    alert_rule_test:
      - {alertname: WaybillScansFailed, eval_time: 20m}
      - alertname: WaybillScansFailed
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning}
            exp_annotations: {summary: "Messages whose scan failed wait for an operator."}
  - interval: 1m
    input_series:
      - {series: 'waybill_files_waiting_oldest_seconds{job="waybill", instance="a"}', values: 0+60x100}
    alert_rule_test:
      - {alertname: WaybillFilesWait, eval_time: 55m}
      - alertname: WaybillFilesWait
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning}
            exp_annotations: {summary: "A file has waited over an hour, and is not known to be whole."}
  - interval: 1m
    input_series:
      - {series: 'jeap_mes_malware_scan_result_counter_total{job="waybill", instance="a", scanResult="THREATS_FOUND"}', values: 0x85 1x20}
    alert_rule_test:
      - {alertname: WaybillThreatFound, eval_time: 20m}
      - alertname: WaybillThreatFound
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning}
            exp_annotations: {summary: "The scanner has found a threat."}
  - interval: 1m
    input_series:
      - {series: 'waybill_verdicts_dropped_total{job="waybill", instance="a", reason="exhausted"}', values: 0x85 1x20}
      - {series: 'waybill_verdicts_dropped_total{job="waybill", instance="a", reason="void"}', values: 0+1x100}
    alert_rule_test:
      - {alertname: WaybillVerdictsDropped, eval_time: 20m}
      - alertname: WaybillVerdictsDropped
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning, reason: exhausted}
            exp_annotations: {summary: "Verdicts from SQS were dropped: exhausted."}
  - interval: 1m
    input_series:
      - {series: 'waybill_outbox_lag_seconds{job="waybill", instance="a", sink="kafka"}', values: 290x20 400x90}
    alert_rule_test:
      - {alertname: WaybillOutboxLag, eval_time: 20m}
      - alertname: WaybillOutboxLag
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning, sink: kafka}
            exp_annotations: {summary: "The sink kafka is over 5 minutes behind."}
  - interval: 1m
    input_series:
      - {series: 'waybill_outbox_parked{job="waybill", instance="a", sink="kafka"}', values: 0x20 1x90}
    alert_rule_test:
      - {alertname: WaybillEventsParked, eval_time: 20m}
      - alertname: WaybillEventsParked
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning, sink: kafka}
            exp_annotations: {summary: "The sink kafka has refused events."}
  - interval: 1m
    input_series:
      - {series: 'waybill_ready{job="waybill", instance="a"}', values: 1x20 0x90}
    alert_rule_test:
      - {alertname: WaybillNotReady, eval_time: 20m}
      - alertname: WaybillNotReady
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: critical, instance: a}
            exp_annotations: {summary: "The node a is not ready: its log says why."}
  - interval: 1m
    input_series:
      - {series: 'waybill_data_free_bytes{job="waybill", instance="a"}', values: 2000000000x20 900000000x90}
    alert_rule_test:
      - {alertname: WaybillDiskLow, eval_time: 20m}
      - alertname: WaybillDiskLow
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning, instance: a}
            exp_annotations: {summary: "The data folder of a has under 1 GB free."}
  - interval: 1m
    input_series:
      - {series: 'waybill_sqlite_log_bytes{job="waybill", instance="a"}', values: 41000000x20 600000000x90}
    alert_rule_test:
      - {alertname: WaybillSQLiteLogGrows, eval_time: 20m}
      - alertname: WaybillSQLiteLogGrows
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning, instance: a}
            exp_annotations: {summary: "SQLite's log on a is above 500 MB."}
  - interval: 1m
    input_series:
      - {series: 'waybill_certificate_expiry_timestamp_seconds{job="waybill", instance="a", key="tls"}', values: 2595600x111}
    alert_rule_test:
      - {alertname: WaybillCertificateExpires, eval_time: 20m}
      - alertname: WaybillCertificateExpires
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning, key: tls}
            exp_annotations: {summary: "The certificate of tls expires within 30 days."}
  - interval: 1m
    input_series:
      - {series: 'waybill_config_last_reload_successful{job="waybill", instance="a"}', values: 1x20 0x90}
    alert_rule_test:
      - {alertname: WaybillReloadRefused, eval_time: 20m}
      - alertname: WaybillReloadRefused
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning, instance: a}
            exp_annotations: {summary: "a has refused its new config, and runs on the old one."}
  - interval: 1m
    input_series:
      - {series: 'waybill_http_request_duration_seconds_count{job="waybill", instance="a", route="/relay/{target}/{path}", status="401"}', values: 0+1x20 21+20x90}
    alert_rule_test:
      - {alertname: WaybillSignInsFail, eval_time: 20m}
      - alertname: WaybillSignInsFail
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning}
            exp_annotations: {summary: "Requests keep getting 401."}
  - interval: 1m
    input_series:
      - {series: 'waybill_http_request_duration_seconds_count{job="waybill", instance="a", route="/relay/{target}/{path}", status="500"}', values: 0+1x20 21+10x90}
      - {series: 'waybill_http_request_duration_seconds_count{job="waybill", instance="a", route="/relay/{target}/{path}", status="200"}', values: 0+50x111}
    alert_rule_test:
      - {alertname: WaybillRelayErrors, eval_time: 20m}
      - alertname: WaybillRelayErrors
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: critical}
            exp_annotations: {summary: "More than 5% of the relay's answers are errors."}
  - interval: 1m
    input_series:
      - {series: 'waybill_relay_answers_total{job="waybill", instance="a", target="bank", code="E905"}', values: 0x20 1+1x90}
    alert_rule_test:
      - {alertname: WaybillLedgerRefuses, eval_time: 20m}
      - alertname: WaybillLedgerRefuses
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: critical}
            exp_annotations: {summary: "Callers keep getting E905."}
  - interval: 1m
    input_series:
      - {series: 'waybill_relay_answers_total{job="waybill", instance="a", target="bank", code="E904"}', values: 0x20 1+1x90}
    alert_rule_test:
      - {alertname: WaybillGUIDsReused, eval_time: 20m}
      - alertname: WaybillGUIDsReused
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning, target: bank}
            exp_annotations: {summary: "A caller of bank has used a GUID for another request."}
  - interval: 1m
    input_series:
      - {series: 'waybill_ledger_oldest_seconds{job="waybill", instance="a", target="bank", state="FAILED"}', values: 3500x20 86400x90}
    alert_rule_test:
      - {alertname: WaybillFailedTransactions, eval_time: 20m}
      - alertname: WaybillFailedTransactions
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning, target: bank}
            exp_annotations: {summary: "A transaction for bank is FAILED and over an hour old."}
  - interval: 1m
    input_series:
      - {series: 'waybill_store_stopped{job="waybill", instance="a", reason="payloads_missing"}', values: 0x20 1x90}
    alert_rule_test:
      - {alertname: WaybillStoreStopped, eval_time: 20m}
      - alertname: WaybillStoreStopped
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: critical, reason: payloads_missing}
            exp_annotations: {summary: "A node has stopped work on its stores: payloads_missing."}
  - interval: 1m
    input_series:
      - {series: 'waybill_partner_overdue_seconds{job="waybill", instance="a", bp_id="acme"}', values: _x21 1+60x90}
      - {series: 'waybill_partner_overdue_seconds{job="waybill", instance="b", bp_id="acme"}', values: _x21 2+60x90}
    alert_rule_test:
      - {alertname: WaybillPartnerOverdue, eval_time: 20m}
      - alertname: WaybillPartnerOverdue
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning, bp_id: acme}
            exp_annotations: {summary: "The upload that is expected of acme has not come."}
  - interval: 1m
    input_series: # it ends 14 days after minute 30
      - {series: 'waybill_credential_expiry_timestamp_seconds{job="waybill", instance="a", kind="partner", account="acme", credential="5c1e"}', values: 1211400x111}
    alert_rule_test:
      - {alertname: WaybillCredentialExpires, eval_time: 20m}
      - alertname: WaybillCredentialExpires
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning, kind: partner, account: acme, credential: 5c1e}
            exp_annotations: {summary: "The credential 5c1e of acme ends within 14 days or has ended, and has no successor."}
  - interval: 1m
    input_series:
      - {series: 'waybill_approvals_oldest_seconds{job="waybill", instance="a"}', values: 14000x20 20000x90}
    alert_rule_test:
      - {alertname: WaybillApprovalWaits, eval_time: 20m}
      - alertname: WaybillApprovalWaits
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning}
            exp_annotations: {summary: "An action has waited over 4 hours for a second person."}
  - interval: 1m
    input_series:
      - {series: 'waybill_encryption_unreadable_total{job="waybill", instance="a"}', values: 0x20 1+1x90}
    alert_rule_test:
      - {alertname: WaybillUnreadableData, eval_time: 20m}
      - alertname: WaybillUnreadableData
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: critical}
            exp_annotations: {summary: "Stored data could not be decrypted."}
  - interval: 1m
    input_series:
      - {series: 'waybill_encryption_clear_data{job="waybill", instance="a"}', values: 1x111}
    alert_rule_test:
      - {alertname: WaybillClearData, eval_time: 20m}
      - alertname: WaybillClearData
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning}
            exp_annotations: {summary: "Encryption is on, but what was stored before is still in clear."}
  - interval: 1m
    input_series:
      - {series: 'waybill_ledger_reversing{job="waybill", instance="a", target="bank"}', values: 0x14 1x90}
    alert_rule_test:
      - {alertname: WaybillReversalUnconfirmed, eval_time: 20m}
      - alertname: WaybillReversalUnconfirmed
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: critical, target: bank}
            exp_annotations: {summary: "bank has left reversals unconfirmed for 10 minutes."}
  - interval: 1m
    input_series:
      - {series: 'waybill_ledger_denied{job="waybill", instance="a", target="bank"}', values: 0x14 1x90}
    alert_rule_test:
      - {alertname: WaybillPendingDenied, eval_time: 20m}
      - alertname: WaybillPendingDenied
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: critical, target: bank}
            exp_annotations: {summary: "bank took a request, and its lookup finds no trace of it."}
  - interval: 1m
    input_series:
      - {series: 'waybill_ledger_oldest_seconds{job="waybill", instance="a", target="bank", state="PENDING"}', values: 86000x20 87000x90}
    alert_rule_test:
      - {alertname: WaybillPendingStalled, eval_time: 20m}
      - alertname: WaybillPendingStalled
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning, target: bank}
            exp_annotations: {summary: "A transaction for bank is PENDING and over a day old."}
  - interval: 1m
    input_series:
      - {series: 'waybill_ledger_unfinished{job="waybill", instance="a", target="bank", state="PENDING"}', values: 3x110}
      - {series: 'waybill_target_has_lookup{job="waybill", instance="a", target="bank"}', values: 1x20 0x90}
    alert_rule_test:
      - {alertname: WaybillPendingWithoutLookup, eval_time: 20m}
      - alertname: WaybillPendingWithoutLookup
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: waybill, severity: warning, target: bank}
            exp_annotations: {summary: "bank has PENDING transactions, and no lookup to end them."}
