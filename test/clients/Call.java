import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Base64;

/** java Call.java VERSION URL: posts with the placeholder, and fails with the answer unless it is a 200. */
class Call {
  public static void main(String[] args) throws Exception {
    String user = URI.create(System.getenv("HTTPS_PROXY")).getUserInfo();
    HttpRequest request = HttpRequest.newBuilder(URI.create(args[1]))
        .version(HttpClient.Version.valueOf(args[0]))
        .header("Proxy-Authorization", "Basic " + Base64.getEncoder().encodeToString(user.getBytes()))
        .header("Authorization", "Bearer egress-credential.api")
        .header("Content-Type", "application/json")
        .POST(HttpRequest.BodyPublishers.ofString("[1]"))
        .build();
    HttpResponse<String> response = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
    if (response.statusCode() != 200) throw new IllegalStateException(response.body());
    System.out.println(response.version() + " " + response.body());
  }
}
