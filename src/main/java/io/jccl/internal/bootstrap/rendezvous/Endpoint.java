package io.jccl.internal.bootstrap.rendezvous;

import io.jccl.internal.bootstrap.settings.Environment.Value;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/**
 * Where a job's store listens. {@link java.net.URI} is no help here, as it refuses the underscores in container names.
 *
 * @param host a name or an address, without brackets
 */
public record Endpoint(String host, int port) {
    public static final String HOST = "the name or address of rank 0's machine, without a port";
    public static final String PORT = "a port number from 1 to 65535";

    /** The machine of a job that has only one. */
    public static final String LOOPBACK = InetAddress.getLoopbackAddress().getHostAddress();

    public static String host(Value value) {
        String text = value.text();
        boolean bracketed = text.startsWith("[") && text.endsWith("]");
        String host = bracketed ? text.substring(1, text.length() - 1) : text;
        if (!isIpv6(host) && (bracketed || !isName(host))) {
            throw value.invalid(HOST);
        }
        return host;
    }

    public static int port(Value value) {
        return value.number(1, 65_535, PORT);
    }

    /** Whether it has the form of a host name or an IPv4 address. */
    public static boolean isName(String text) {
        return consistsOf(text, "._-");
    }

    /** Whether it has the form of an IPv6 address, perhaps with a zone. */
    public static boolean isIpv6(String text) {
        return text.indexOf(':') != text.lastIndexOf(':') && consistsOf(text, ":.%_-");
    }

    /**
     * Where rank 0 serves. A loopback address, or {@code localhost}, shows that the job has one machine. Any other name
     * may mean one thing here and another elsewhere (Debian maps a machine's own to 127.0.1.1), and an address may be
     * translated, so those get every interface.
     */
    public InetSocketAddress listenAddress() {
        if (host.equalsIgnoreCase("localhost") || isIpv6(host) || host.startsWith("127.")) {
            InetSocketAddress address = new InetSocketAddress(host, port);
            if (!address.isUnresolved() && address.getAddress().isLoopbackAddress()) {
                return address;
            }
        }
        return new InetSocketAddress(port);
    }

    /** Whether only this machine can reach a store that is served here. */
    public boolean isLoopback() {
        return listenAddress().getAddress().isLoopbackAddress();
    }

    @Override
    public String toString() {
        return (isIpv6(host) ? "[" + host + "]" : host) + ":" + port;
    }

    private static boolean consistsOf(String text, String punctuation) {
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (!(c < 128 && Character.isLetterOrDigit(c)) && punctuation.indexOf(c) < 0) {
                return false;
            }
        }
        return !text.isEmpty();
    }
}
