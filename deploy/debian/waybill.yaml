# Settings of the waybill service. After a change: systemctl reload waybill
# Then read journalctl -u waybill, which says if the change is wrong or needs a restart.
# Keep a secret in a file of its own, which a reload reads too (see reload.md in the manual),
# or in /etc/waybill/waybill.env as NAME=value, which only a restart does.

listen: 127.0.0.1:8080
data: /var/lib/waybill

# Before listening on another address, add TLS:
# tls: {cert_file: /etc/waybill/hub.pem, key_file: /etc/waybill/hub.key}

# Serve the console, the operators' API and the metrics at an address of their own:
# admin_listen: 127.0.0.1:9090

# Let partners connect by SFTP, and with a browser at /portal/ (see sftp.md and portal.md in the manual):
# sftp: {listen: ":2222"}
# portal: true

# Encrypt what is stored. Read encryption.md in the manual first: a lost key cannot be replaced.
# encryption: {key_files: [/etc/waybill/store.key]}

# Messages are not scanned for malware until a scanner is set. Debian's clamd.conf first
# needs AlertExceedsMax and higher limits: see scanning.md in the manual, and run waybill doctor.
# scan:
#   clamd: {address: /var/run/clamav/clamd.ctl}

# relay:
#   targets:
#     bank:
#       url: https://bank.example:9000
