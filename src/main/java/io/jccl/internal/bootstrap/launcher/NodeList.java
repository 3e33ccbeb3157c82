package io.jccl.internal.bootstrap.launcher;

import io.jccl.internal.bootstrap.rendezvous.Endpoint;
import io.jccl.internal.bootstrap.settings.Environment;
import io.jccl.internal.bootstrap.settings.Environment.Value;

/** Slurm's compressed lists of hosts, such as {@code head,r[1-2]n[03-04,09]}. They are never expanded. */
final class NodeList {
    private NodeList() {}

    /** Checks the whole list, and returns its first host. */
    static String firstHost(Value list) {
        String text = list.text();
        String first = null;
        StringBuilder host = new StringBuilder();
        for (int at = 0; at <= text.length(); at++) {
            if (at == text.length() || text.charAt(at) == ',') {
                require(Endpoint.isName(host.toString()), list);
                first = first == null ? host.toString() : first;
                host.setLength(0);
            } else if (text.charAt(at) == '[') {
                int end = text.indexOf(']', at);
                require(end > 0, list);
                host.append(firstNumber(text.substring(at + 1, end), list));
                at = end;
            } else {
                host.append(text.charAt(at));
            }
        }
        return String.valueOf(first);
    }

    /** Leading zeros are part of the name. */
    private static String firstNumber(String ranges, Value list) {
        String[] each = ranges.split(",", -1);
        for (String range : each) {
            String[] ends = range.split("-", -1);
            long low = Environment.natural(ends[0]);
            require(ends.length <= 2 && low >= 0 && Environment.natural(ends[ends.length - 1]) >= low, list);
        }
        return each[0].split("-", -1)[0];
    }

    private static void require(boolean wellFormed, Value list) {
        if (!wellFormed) {
            throw list.invalid("a Slurm node list, such as head,gpu[08-10,12]");
        }
    }
}
