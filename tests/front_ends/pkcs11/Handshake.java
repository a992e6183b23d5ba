import java.net.InetAddress;
import java.security.*;
import java.security.spec.*;
import java.util.HexFormat;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.*;

/** Prints a PSS signature by a token's key, and the outcome of two TLS handshakes with it. */
class Handshake {
    public static void main(String[] arguments) throws Exception {
        Provider token = Security.getProvider("SunPKCS11").configure(arguments[0]);
        Security.addProvider(token);
        KeyStore keys = KeyStore.getInstance("PKCS11", token);
        keys.load(null, "any".toCharArray());

        Signature pss = Signature.getInstance("RSASSA-PSS", token);
        pss.setParameter(new PSSParameterSpec("SHA-256", "MGF1", MGF1ParameterSpec.SHA256, 32, 1));
        pss.initSign((PrivateKey) keys.getKey(arguments[1], null));
        pss.update("message".getBytes());
        System.out.println(HexFormat.of().formatHex(pss.sign()));

        shakeHands(keys, arguments[1]);
        // As the first provider, the token also gets the hashing of the whole program.
        Security.removeProvider(token.getName());
        Security.insertProviderAt(token, 1);
        shakeHands(keys, arguments[1]);
    }

    static void shakeHands(KeyStore keys, String alias) throws Exception {
        KeyStore roots = KeyStore.getInstance("JKS");
        roots.load(null, null);
        roots.setCertificateEntry("root", keys.getCertificateChain(alias)[1]);
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(roots);
        KeyManagerFactory identity = KeyManagerFactory.getInstance("SunX509");
        identity.init(keys, null);
        SSLContext tls = SSLContext.getInstance("TLSv1.3");
        tls.init(identity.getKeyManagers(), trust.getTrustManagers(), null);

        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (var listener = tls.getServerSocketFactory().createServerSocket(0, 1, loopback);
             var client = (SSLSocket) tls.getSocketFactory().createSocket(loopback, listener.getLocalPort());
             var server = (SSLSocket) listener.accept()) {
            var serving = CompletableFuture.runAsync(server::getSession);
            client.startHandshake();
            serving.join(); // Closing a socket in the middle of its handshake can hang.
            SSLSession session = client.getSession();
            System.out.println(session.getProtocol() + " " + session.getPeerPrincipal());
        }
    }
}
