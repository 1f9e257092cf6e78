package main

import (
	"context"
	"net"
	"sync/atomic"
)

// A meter counts the bytes that its connections send and receive.
type meter struct{ atomic.Int64 }

type metered struct {
	net.Conn
	meter *meter
}

func (m *meter) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return metered{conn, m}, nil
}

func (c metered) Read(into []byte) (int, error) { return c.count(c.Conn.Read(into)) }

func (c metered) Write(from []byte) (int, error) { return c.count(c.Conn.Write(from)) }

func (c metered) count(n int, err error) (int, error) {
	c.meter.Add(int64(n))
	return n, err
}
