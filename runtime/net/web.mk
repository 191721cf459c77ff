$(eval $(call module,web,$(addprefix runtime/net/,web.c socket.c audience.c client.c server.c peer.c head.c body.c resolve.c),libwebsockets openssl))
