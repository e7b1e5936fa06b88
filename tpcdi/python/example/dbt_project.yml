name: shop
version: 1.0.0
profile: shop

flags:
  send_anonymous_usage_stats: false

vars:
  # The last day whose files have arrived.
  today: "2024-03-06"
