package transport

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"strings"
	"time"

	"github.com/hashicorp/mdns"
	"github.com/miekg/dns"
)

const (
	mdnsService   = "_peon._tcp"
	browseTime    = 400 * time.Millisecond
	maxSuggestion = 16
)

// browse asks the local network for relays. Anyone may answer; the pinned key decides. Without multicast, none is found.
func browse() (addresses []string) {
	entries := make(chan *mdns.ServiceEntry, maxSuggestion)
	_ = mdns.Query(&mdns.QueryParam{
		Service: mdnsService, Timeout: browseTime, Entries: entries, DisableIPv6: true, Logger: log.New(io.Discard, "", 0),
	})
	for len(entries) > 0 {
		if entry := <-entries; entry.AddrV4 != nil && strings.HasSuffix(entry.Name, "."+mdnsService+".local.") {
			addresses = append(addresses, fmt.Sprintf("http://%s:%d", entry.AddrV4, entry.Port))
		}
	}
	return addresses
}

// Advertise answers mDNS queries from one bridge's own network, until ctx ends.
//
// The library's server would also answer the LAN as soon as any other program had joined the group there, so only its
// records are used, and each query's source is checked here.
func Advertise(ctx context.Context, bridge *net.Interface, network *net.IPNet, port int, relay Fingerprint) error {
	name := "peon-" + relay.Short()
	zone, err := mdns.NewMDNSService(name, mdnsService, "", name+".local.", port, []net.IP{network.IP}, []string{"v=1"})
	if err != nil {
		return err
	}
	conn, err := net.ListenMulticastUDP("udp4", bridge, &net.UDPAddr{IP: net.IPv4(224, 0, 0, 251), Port: 5353})
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	packet := make([]byte, 1500)
	for {
		n, from, err := conn.ReadFromUDP(packet)
		if err != nil {
			return err
		}
		var query dns.Msg
		if !network.Contains(from.IP) || query.Unpack(packet[:n]) != nil || query.Response {
			continue
		}
		response := dns.Msg{MsgHdr: dns.MsgHdr{Id: query.Id, Response: true, Authoritative: true}}
		for _, question := range query.Question {
			response.Answer = append(response.Answer, zone.Records(question)...)
		}
		if answer, err := response.Pack(); err == nil && len(response.Answer) > 0 {
			_, _ = conn.WriteToUDP(answer, from)
		}
	}
}
