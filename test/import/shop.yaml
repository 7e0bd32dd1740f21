openapi: 3.0.3
info:
  title: Café orders
  version: 1.0.0
servers:
  - url: https://{region}.example.test/v1
    variables:
      region:
        default: eu
        enum: [eu, us]
security:
  - oauth: [orders.read]
paths:
  /orders:
    get:
      operationId: listOrders
      tags: [orders]
      parameters:
        - name: state
          in: query
          required: false
          schema:
            type: string
            enum: [open, paid]
        - $ref: '#/components/parameters/Tag'
      responses:
        '200':
          description: The orders
    post:
      operationId: placeOrder
      security:
        - oauth: [orders.write]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Order'
  /orders/{id}:
    put:
      operationId: changeOrder
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              $ref: '#/components/schemas/Order'
  /orders/export:
    get:
      operationId: exportOrders
components:
  securitySchemes:
    oauth:
      type: oauth2
  parameters:
    Tag:
      name: tag
      in: query
      explode: true
      schema:
        type: array
        items:
          type: string
  schemas:
    Order:
      type: object
      additionalProperties: false
      required: [amount]
      properties:
        id:
          type: string
          readOnly: true
        amount:
          type: number
          minimum: 0.5
          maximum: 1000
        note:
          type: string
          nullable: true
        parts:
          type: array
          items:
            $ref: '#/components/schemas/Order'
