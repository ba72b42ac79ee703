# Every key, each with a value other than its default.
listen: 127.0.0.1:8443
admin_listen: 127.0.0.1:9090
sftp: {listen: 127.0.0.1:2222, host_key_file: sftp.key, legacy_algorithms: true}
portal: true
tls: {cert_file: hub.pem, key_file: hub.key, client_certs: true}
base_path: message-exchange/
data: ./state
log: {level: debug, format: json, requests: true}
shutdown: {delay: 5s, drain: 10m}
tracing: {endpoint: "http://127.0.0.1:4318", sample_ratio: 0.25}
database:
  url: postgres://hub:${DB_PASSWORD}@127.0.0.1/hub
  replica_url: postgres://hub:${DB_PASSWORD}@127.0.0.1:5433/hub
  schema: data
  max_connections: 8
storage:
  s3:
    endpoint: 127.0.0.1:9100
    region: eu-central-2
    partner_bucket: in
    internal_bucket: out
    access_key: hub
    secret_key: ${S3_SECRET}
    kms_key_id: alias/waybill
encryption: {key_files: [new.key, old.key]}
exchange:
  media_types: [Application/XML, application/json]
  max_body: 50MB
  spool_quota: 1GiB
  max_uploads: 20
  max_uploads_per_partner: 10
  retention: 30d
  record_retention: 400d
  housekeeping: false
  legacy_tags: true
scan:
  enabled: false
  max_wait: 10m
  clamd: {address: "127.0.0.1:3310"}
  sqs: {queue_url: "http://127.0.0.1:9200/1/verdicts", endpoint: "http://127.0.0.1:9200", region: eu-west-1, max_receives: 3}
events:
  kafka:
    name: bus
    brokers: ["127.0.0.1:9092", "127.0.0.1:9093"]
    received_topic: received
    sent_topic: sent
    system: customs
    service: mes
    tls: {ca_file: ca.pem, cert_file: client.pem, key_file: client.key}
    sasl: {mechanism: plain, username: hub, password: "${KAFKA_PASSWORD}"}
    schema_registry_url: http://127.0.0.1:8081
    schema_registry_username: hub
    schema_registry_password: ${SR_PASSWORD}
  webhooks:
    - {name: app, url: "http://127.0.0.1:7000/hook", secret: "${HOOK_SECRET}", types: [transaction.done]}
auth:
  system: wvs
  audience: mes
  issuers:
    - issuer: http://127.0.0.1:7100
      jwks_url: http://127.0.0.1:7100/jwks
      discover: false
      contexts: [b2b]
      algorithms: [rs512]
      default_context: b2b
      audience: [gateway, console]
      audience_claim: client_id
      subject_claim: [username, sub]
      roles_claim: ["cognito:groups", scope]
      role_map: {ops: ["wvs_@admin"], api.example/Send: "wvs_@b2bmessagein_#write"}
      partner_claim: https://example.com/tenant
    - {issuer: "http://127.0.0.1:7101", discover: true, default_context: B2B}
  local: {enabled: true, key_file: shared.key}
  accounts_only: true
operators: {approve: [Settle, reprocess, cancel, drop, accounts, credentials], issuer: "http://127.0.0.1:7100"}
console:
  oidc:
    issuer: http://127.0.0.1:7100
    client_id: console
    client_secret: ${S3_SECRET}
    redirect_url: https://127.0.0.1/message-exchange/console/oidc/callback
    scopes: [groups]
    session: 8h
relay:
  retention: 8d
  max_body: 64KiB
  max_answer: 128KiB
  targets:
    bank:
      url: https://127.0.0.1:9000
      tls: {ca_file: ca.pem, cert_file: client.pem, key_file: client.key}
      headers: {X-Api-Key: "${BANK_KEY}", X-Channel: "{caller}"}
      callers: [mobile, atm, Zürich]
      guid_header: X-Request-Id
      guid_field: header.guid
      timeout: 2s
      max_processing: 1m
      max_attempts: 3
      max_concurrent: 50
      idle_timeout: 1s
      reprocess_every: 1m
      code_field: code
      ignore_fields: [sentAt]
      approved: {codes: ["0000"]}
      not_executed: [{status: [401, 429]}, {codes: [S001, 0051]}]
      unknown: {codes: T999}
      keep_request: false
      pass_reads: true
      lookup:
        url: https://127.0.0.1:9000/inquiry
        method: put
        body: '{"guid": "{guid}"}'
        code_field: result.code
        answer_field: result.answer
        found: {status: 200, codes: [0000]}
        absent: {status: 404, body_contains: NO_SUCH_TRANSACTION}
        every: 1s
        headers: {X-Api-Key: inquiries}
        max_per_second: 50
    cards:
      url: [https://127.0.0.1:9001, https://127.0.0.1:9002]
      oauth2:
        token_url: https://127.0.0.1:9003/token
        client_id: hub
        client_secret: ${BANK_KEY}
        scopes: [payments]
        parameters: {audience: cards}
      sign: {secret: "${BANK_KEY}", text: "{timestamp}.{method}.{path}.{body}", header: X-Signature, encoding: base64}
      headers: {X-Timestamp: "{timestamp}"}
      mount: /v1
      guid_from: "{caller}:{header.X-Payment-Ref}"
      confirm_guid_change: {was: none, reason: the channels send their own references}
      pass_headers: [X-User-Token]
      never_store: [card.cvv]
      index_fields: {account: from.iban}
      in_progress: wait
      errors: soap11
      expire_failed: 15m
      code_field: [fault.code, result.code]
      pending: {status: 202}
      lookup:
        url: https://127.0.0.1:9001/payments?ref={guid}
        pending_url: https://127.0.0.1:9001/payments/{answer.id}
        found: {status: 200, body_contains: '"final"'}
        pending: {status: 200, body_contains: '"processing"'}
        absent: {status: 404}
        answer_template: '{"result": {answer.result}}'
      reversal:
        url: https://127.0.0.1:9001/reversals
        headers: {X-Api-Key: reversals}
        body: '{"original": "{guid}"}'
        confirmed: {codes: ["00", "25"]}
        after: 10m
routes:
  - {name: pay, message_type: Transfer, partners: [acme], target: bank, path: /transfers, reply_type: Paid, reply_topic: payments, trust_close: true}
