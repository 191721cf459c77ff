---@meta native.web
-- Types of runtime/net/web.c and the files that it names.

---@alias native.SocketNews
---| "open" # a client's handshake is through
---| "message" # followed by its text, and for a POST the status
---| "pong"
---| "drained" # it is no longer congested
---| "timeout"
---| "closed" # followed by the reason, and the HTTP status or 0

---@class native.Socket: native.Handle
---@field send fun(self: native.Socket, text: string): boolean false: send no more until "drained"
---@field is_congested fun(self: native.Socket): boolean
---@field ping fun(self: native.Socket): boolean
---@field wait fun(self: native.Socket, seconds?: number): native.SocketNews, string, integer
---@field expel fun(self: native.Socket, reason: string) closes with the code 1008

---@class native.Audience: native.Handle
---@field add fun(self: native.Audience, socket: native.Socket, seq: integer)
---@field remove fun(self: native.Audience, socket: native.Socket): integer the last `seq` that it was passed
---@field pass fun(self: native.Audience, seq: integer, text?: string): integer to how many it was sent

---@class native.Destination
---@field address string an IP address; behind a proxy, a name
---@field port integer
---@field host string for the Host header and the certificate
---@field path string
---@field authorization? string makes it an empty POST, whose reply is the one message

---@class native.WebClient: native.Handle
---@field connect fun(self: native.WebClient, to: native.Destination): native.Socket

---@class native.WebRequest
---@field method "GET"|"HEAD"|"POST"|"OTHER"
---@field path string
---@field address string
---@field headers table<string, string> those that runtime/net/head.c lists
---@field query table<string, string>
---@field body string

---@class native.Exchange: native.Handle
---@field answer fun(self: native.Exchange, status: integer, header_lines: string, body: string)

---@class native.WebServer: native.Handle
---@field accept fun(self: native.WebServer): any, native.WebRequest an Exchange; after an upgrade a Socket
---@field count fun(self: native.WebServer): integer, integer open connections, and refused ones

---@class native.WebServerOptions
---@field address string
---@field port integer
---@field cert? string
---@field key? string
---@field subprotocol string
---@field body_limit integer
---@field max_connections integer
---@field max_files integer becomes the process's limit, by which libwebsockets sizes its tables
---@field timeout number for a request's head, for its body, and for a congested socket
---Judges an upgrade, and may not wait. It returns nothing, or the arguments of `answer`.
---@field admit fun(request: native.WebRequest): integer?, string?, string?

---@class native.web
---@field audience fun(): native.Audience
---@field client fun(is_secure: boolean, proxy?: string): native.WebClient
---@field serve fun(options: native.WebServerOptions): native.WebServer?, any the port, or a message
---@field resolve fun(host: string): string[]?, string?
local web
return web
