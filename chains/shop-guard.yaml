name: shop
description: Only an order that has not been sent can be cancelled.
records:
  order: {from: [get_order, cancel_order], key: order_id}
concepts:
  cancels: {tool: cancel_order}
  pending: {expr: order.status == "pending"}
rules:
  - rule: cancels & ~pending => not_pending
    on: tool_call
    description: Only a pending order can be cancelled.
    block: The order stays as it is.
